# Helps the bindings' packages to carry the engine. Run it with one of:
#   cmake -DSOURCES=FOLDER -P cmake/PackageLibrary.cmake   copies what the library is built from, with this script
#   cmake -DOUTPUT=FOLDER -P cmake/PackageLibrary.cmake    leaves the shared library and include/ in the folder
# The library is copied from the installation that SURI_PREFIX names in the environment, and otherwise built.
cmake_minimum_required(VERSION 3.25)
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)

if(SOURCES)
  get_filename_component(SOURCES "${SOURCES}" ABSOLUTE)
  if(SOURCES STREQUAL root OR (EXISTS "${SOURCES}/src" AND NOT EXISTS "${SOURCES}/cmake/PackageLibrary.cmake"))
    message(FATAL_ERROR "SOURCES: ${SOURCES} holds sources that this script did not copy")
  endif()
  foreach(part CMakeLists.txt LICENSE cmake include src)
    file(REMOVE_RECURSE "${SOURCES}/${part}")
    file(COPY "${root}/${part}" DESTINATION "${SOURCES}")
  endforeach()
  return()
endif()
if(NOT OUTPUT)
  message(FATAL_ERROR "give -DSOURCES=FOLDER or -DOUTPUT=FOLDER")
endif()

get_filename_component(OUTPUT "${OUTPUT}" ABSOLUTE)
set(name libsuri.so.1)
if(CMAKE_HOST_APPLE)
  set(name libsuri.1.dylib)
endif()
set(work "${OUTPUT}/.suri-build")
set(prefix "$ENV{SURI_PREFIX}")
if(prefix)
  file(GLOB library "${prefix}/lib*/${name}" "${prefix}/lib/*/${name}")
  if(NOT library)
    message(FATAL_ERROR "SURI_PREFIX: ${prefix} has no lib/${name}")
  endif()
  list(GET library 0 library)
else()
  set(prefix "${root}")
  set(library "${work}/${name}")
  cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  if(DEFINED ENV{CMAKE_BUILD_PARALLEL_LEVEL})
    set(jobs $ENV{CMAKE_BUILD_PARALLEL_LEVEL})
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -S "${root}" -B "${work}" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release
            -DCMAKE_UNITY_BUILD=ON -DSURI_APPS=OFF RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "suri needs a C++20 compiler and seven libraries. On Debian and Ubuntu, run:\n"
                        "  apt-get install g++ make pkgconf libfmt-dev libjpeg-dev libpcre2-dev libpng-dev "
                        "libutf8proc-dev libxxhash-dev nlohmann-json3-dev")
  endif()
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${work}" --target suri_shared --parallel ${jobs}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

# Under a new name first, since a running program may have the old file mapped.
file(MAKE_DIRECTORY "${OUTPUT}")
file(COPY_FILE "${library}" "${OUTPUT}/${name}.new")
file(RENAME "${OUTPUT}/${name}.new" "${OUTPUT}/${name}")
file(COPY "${prefix}/include/suri" DESTINATION "${OUTPUT}/include")
file(REMOVE_RECURSE "${work}")
