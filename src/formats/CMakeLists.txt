suri_library(formats suri_quant)
