cmake_minimum_required(VERSION 3.25)
project(suri VERSION 0.1.0 LANGUAGES CXX)

option(SURI_TESTS "Build the tests" OFF)
option(SURI_BENCHMARKS "Build the kernel benchmarks" OFF)
option(SURI_WERROR "Treat warnings as errors" OFF)
set(SURI_SANITIZE "" CACHE STRING "Sanitizers to build with, as in -fsanitize=")
set(SURI_EMULATE_X86 "" CACHE STRING "For tests: the sets, of avx512 and avxvnni, to emulate with AVX2")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# In the order of the layers: each folder includes only from those before it.
foreach(folder base quant formats text graph backends models cache sampling chat engine download)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()
add_subdirectory(apps/cli)

if(SURI_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SURI_BENCHMARKS)
  add_subdirectory(bench)
endif()
