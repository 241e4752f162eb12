# suri_library(NAME [LIBRARY...]): every source under the current folder, as the target suri_NAME.
function(suri_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(suri_${name} STATIC ${sources})
  target_include_directories(suri_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(suri_${name} PUBLIC ${ARGN})
endfunction()
