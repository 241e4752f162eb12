#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "download/model_request.h"

// What the download cache holds, and taking it out again.
namespace suri::download {

struct CachedEntry {
  std::string repository;
  std::string file;  // a GGUF model, by its first shard; empty for all the repository's other files
  std::string tag;   // its type, such as Q4_K_M, if its name has one
  uint64_t bytes = 0;
};

// Sorted by repository. Unfinished downloads count among the other files.
std::vector<CachedEntry> list_cache(const std::filesystem::path& root);

// Removes the request's GGUF model from every snapshot, or without a tag or file, the whole repository.
// Returns the bytes freed. Throws ArgumentError if nothing matches, or if a tag fits several models.
uint64_t remove_from_cache(const std::filesystem::path& root, const ModelRequest& request);

}  // namespace suri::download
