suri_library(constraint suri_text suri::utf8proc)
