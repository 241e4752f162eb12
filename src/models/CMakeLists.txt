suri_library(models suri_graph)
