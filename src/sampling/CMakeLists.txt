suri_library(sampling suri_formats)
