suri_library(chat suri_text PkgConfig::utf8proc)
