suri_library(capi suri_protocol suri_tools)
target_include_directories(suri_capi PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_options(suri_capi PRIVATE $<$<CONFIG:Release>:-O1>) # nothing here is hot
target_compile_definitions(suri_capi PRIVATE SURI_VERSION="${PROJECT_VERSION}")
