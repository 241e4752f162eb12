suri_library(text suri_formats PkgConfig::pcre2 PkgConfig::utf8proc PkgConfig::xxhash)
