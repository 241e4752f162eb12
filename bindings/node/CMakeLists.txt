# The addon. scripts/build.mjs runs this once it has put the library into PACKAGE_OUTPUT.
cmake_minimum_required(VERSION 3.25)
project(suri_node LANGUAGES CXX)

add_library(addon MODULE native/addon.cpp)
target_compile_features(addon PRIVATE cxx_std_20)
target_compile_options(addon PRIVATE -O1 -Wall -Wextra)
target_include_directories(addon SYSTEM PRIVATE "${NODE_API_HEADERS}" "${PACKAGE_OUTPUT}/include")
set_target_properties(
  addon
  PROPERTIES PREFIX "" OUTPUT_NAME suri SUFFIX .node LIBRARY_OUTPUT_DIRECTORY "${PACKAGE_OUTPUT}"
             CXX_VISIBILITY_PRESET hidden BUILD_WITH_INSTALL_RPATH ON
             COMPILE_WARNING_AS_ERROR "$ENV{SURI_NODE_WERROR}")
if(APPLE)
  target_link_libraries(addon PRIVATE "${PACKAGE_OUTPUT}/libsuri.1.dylib")
  target_link_options(addon PRIVATE -undefined dynamic_lookup)
  set_target_properties(addon PROPERTIES INSTALL_RPATH @loader_path)
else()
  target_link_libraries(addon PRIVATE "${PACKAGE_OUTPUT}/libsuri.so.1")
  # Node unloads an addon with the last worker that used it, but the library keeps our log callback.
  target_link_options(addon PRIVATE LINKER:-z,nodelete)
  set_target_properties(addon PROPERTIES INSTALL_RPATH $ORIGIN)
endif()
