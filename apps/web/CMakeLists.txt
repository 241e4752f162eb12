option(SURI_WEB "Embed the chat page" ON)

# Neither depends on the target's processor, so a cross build takes them from the host.
find_program(SURI_ESBUILD esbuild NO_CMAKE_FIND_ROOT_PATH)
find_file(SURI_MARKED marked.umd.js PATHS /usr/share/javascript/marked NO_CMAKE_FIND_ROOT_PATH)

set(source no_assets.cpp)
if(NOT SURI_WEB)
  message(STATUS "The chat page is left out: SURI_WEB is off")
elseif(NOT EXISTS "${SURI_ESBUILD}" OR NOT EXISTS "${SURI_MARKED}")
  message(STATUS "The chat page is left out: it needs the packages esbuild and libjs-marked")
else()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/assets.cpp")
  set(page "${CMAKE_CURRENT_BINARY_DIR}/page")
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.ts *.css *.html *.svg)
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DESBUILD=${SURI_ESBUILD}" "-DMARKED=${SURI_MARKED}" "-DPAGE=${page}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake"
    COMMAND "${CMAKE_COMMAND}" "-DPAGE=${page}" "-DOUTPUT=${source}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
    DEPENDS ${inputs} bundle.cmake embed.cmake "${SURI_MARKED}"
    COMMENT "Bundling the chat page"
    VERBATIM)
endif()

add_library(suri_web STATIC "${source}")
target_include_directories(suri_web PUBLIC "${PROJECT_SOURCE_DIR}/apps")
