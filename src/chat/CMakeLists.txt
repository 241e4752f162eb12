suri_library(chat suri_constraint suri::utf8proc)
