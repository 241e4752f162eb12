file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
file(GLOB shader_parts CONFIGURE_DEPENDS shaders/*.glsl shaders/*.h)

# Each shader becomes a list of words that compiled_shaders.cpp includes. The products have a second form, for
# devices with integer dot products.
function(suri_shader source name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} ${shader_parts} VERBATIM
                     COMMAND ${SURI_GLSLC} --target-env=vulkan1.2 -O -Werror -mfmt=c ${ARGN} ${source} -o ${output})
  set(compiled ${compiled} ${output} PARENT_SCOPE)
  set(arrays "${arrays}const uint32_t ${name}_words[] =\n#include \"${name}.inc\"\n;\n" PARENT_SCOPE)
endfunction()

foreach(source ${shaders})
  get_filename_component(name ${source} NAME_WE)
  suri_shader(${source} ${name})
  if(name MATCHES "_product$")
    suri_shader(${source} ${name}_dot -DINTEGER_DOT)
    string(APPEND choices "  if (name == \"${name}\" && integer_dot) return ${name}_dot_words;\n")
  endif()
  string(APPEND choices "  if (name == \"${name}\") return ${name}_words;\n")
endforeach()
configure_file(compiled_shaders.cpp.in compiled_shaders.cpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(suri_vulkan OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/compiled_shaders.cpp ${compiled})
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/compiled_shaders.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(suri_vulkan PRIVATE suri_graph)
target_include_directories(suri_vulkan SYSTEM PRIVATE ${SURI_VULKAN_HEADERS})
target_sources(suri_backends PRIVATE $<TARGET_OBJECTS:suri_vulkan>)
target_link_libraries(suri_backends PRIVATE ${CMAKE_DL_LIBS})
set_property(GLOBAL APPEND PROPERTY SURI_KERNEL_TARGETS suri_vulkan)
