suri_library(quant suri_base)
