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
if(SURI_IMAGES) # never fetched
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET GLOBAL libjpeg)
  pkg_check_modules(png REQUIRED IMPORTED_TARGET GLOBAL libpng16)
  add_library(suri::jpeg ALIAS PkgConfig::jpeg)
  add_library(suri::png ALIAS PkgConfig::png)
endif()

# Nothing is linked: the loader is opened at run time.
if(SURI_VULKAN)
  find_program(SURI_GLSLC glslc HINTS ${ANDROID_NDK}/shader-tools/${ANDROID_HOST_TAG})
  find_path(SURI_VULKAN_HEADERS vulkan/vulkan_core.h)
  if(NOT (SURI_GLSLC AND SURI_VULKAN_HEADERS) AND NOT SURI_VULKAN STREQUAL "AUTO")
    message(FATAL_ERROR "SURI_VULKAN needs glslc and Vulkan's headers (Debian: glslc, libvulkan-dev)")
  endif()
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
