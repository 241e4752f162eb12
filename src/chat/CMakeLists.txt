suri_library(chat suri_constraint PkgConfig::utf8proc)
