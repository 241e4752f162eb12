suri_library(image suri_base)
