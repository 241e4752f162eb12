suri_library(chat suri_text)
