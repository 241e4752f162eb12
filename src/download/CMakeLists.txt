suri_library(download suri_base CURL::libcurl OpenSSL::Crypto)
