find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# The library.
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# The command line only.
find_package(CLI11 REQUIRED)
find_package(CURL 7.84 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto) # checksums of downloads
pkg_check_modules(editline REQUIRED IMPORTED_TARGET libedit)
if(SURI_SERVER)
  find_package(Boost 1.81 REQUIRED CONFIG)
endif()
