suri_library(constraint suri_text PkgConfig::utf8proc)
