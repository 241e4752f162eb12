find_package(Threads REQUIRED)

# The library.
if(SURI_FETCH_DEPENDENCIES)
  include(${CMAKE_CURRENT_LIST_DIR}/FetchDependencies.cmake)
else()
  find_package(PkgConfig REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json 3.11 REQUIRED)
  pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
  pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
  pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
  foreach(name pcre2 utf8proc xxhash)
    add_library(suri::${name} ALIAS PkgConfig::${name})
  endforeach()
endif()

# The command line only.
if(SURI_APPS)
  find_package(PkgConfig REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(CURL 7.84 REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto) # checksums of downloads
  pkg_check_modules(editline REQUIRED IMPORTED_TARGET libedit)
  if(SURI_SERVER)
    find_package(Boost 1.81 REQUIRED CONFIG)
  endif()
endif()
