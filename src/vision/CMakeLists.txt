suri_library(vision suri_models suri_image)
