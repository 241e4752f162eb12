suri_library(cache suri_graph)
