suri_library(image suri_base)
target_compile_options(suri_image PRIVATE $<$<CONFIG:Release>:-O3>) # -O2 leaves the loops over rows scalar
if(SURI_IMAGES)
  target_link_libraries(suri_image PRIVATE suri::jpeg suri::png)
else()
  target_compile_definitions(suri_image PUBLIC SURI_WITHOUT_IMAGES)
endif()
