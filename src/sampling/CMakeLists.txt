suri_library(sampling suri_text)
