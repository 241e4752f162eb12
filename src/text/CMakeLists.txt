suri_library(text suri_formats suri::pcre2 suri::utf8proc suri::xxhash)
