suri_library(graph suri_formats)
