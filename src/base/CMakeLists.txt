suri_library(base fmt::fmt nlohmann_json::nlohmann_json Threads::Threads suri::xxhash)
