#pragma once

#include <string>
#include <vector>

#include "download/listing.h"
#include "download/model_request.h"

namespace suri::download {

// The files of a repository that make up one model.
struct Selection {
  std::vector<std::string> paths;
  std::string gguf;         // the file to open; empty for a safetensors folder
  std::string shard_index;  // one of `paths` that names further files, or empty
};

// Throws if the listing has no such model, or only a part of it.
Selection select_model(const Listing& listing, const ModelRequest& request);

// The mmproj file that goes with a GGUF model, or "".
std::string select_projector(const Listing& listing, const ModelRequest& request);

// Adds the files that the shard index names, once a copy of it is at `index_file`.
void add_indexed_shards(Selection& selection, const std::string& index_file, const Listing& listing,
                        const ModelRequest& request);

// Whether no other GGUF file of a repository could be a better choice than this one.
bool is_first_choice(const std::string& gguf, const ModelRequest& request);

}  // namespace suri::download
