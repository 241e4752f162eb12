suri_library(tools suri_engine)
