suri_library(protocol suri_engine)
