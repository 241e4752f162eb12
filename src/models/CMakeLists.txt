suri_library(models suri_graph suri_text)
