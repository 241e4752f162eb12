# The two libraries that users link, each with the objects of every layer: suri::suri and suri::static.
get_property(kernels GLOBAL PROPERTY SURI_KERNEL_TARGETS)
list(TRANSFORM SURI_LAYERS PREPEND suri_ OUTPUT_VARIABLE parts)
list(APPEND parts ${kernels})
list(TRANSFORM parts REPLACE "^(.+)$" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
set(dependencies fmt::fmt suri::pcre2 suri::utf8proc suri::xxhash Threads::Threads ${CMAKE_DL_LIBS})
if(SURI_IMAGES)
  list(APPEND dependencies suri::jpeg suri::png)
endif()

add_library(suri_shared SHARED ${objects})
add_library(suri_static STATIC ${objects})
add_library(suri::suri ALIAS suri_shared)
add_library(suri::static ALIAS suri_static)
foreach(target suri_shared suri_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME suri LINKER_LANGUAGE CXX)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  foreach(dependency ${dependencies})
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
endforeach()

# The 1 changes only if a program has to be built again, which no release may ask for.
set_target_properties(suri_shared PROPERTIES SOVERSION 1 VERSION 1.${PROJECT_VERSION} EXPORT_NAME suri
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_target_properties(suri_static PROPERTIES EXPORT_NAME static)

# Hidden visibility alone would still export the standard library's templates.
if(APPLE)
  target_link_options(suri_shared PRIVATE "LINKER:-exported_symbol,_suri_*" LINKER:-dead_strip)
else()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exports.map CONTENT "{ global: suri_*; local: *; };\n")
  target_link_options(suri_shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map
                      LINKER:--gc-sections LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit)
endif()
