#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "formats/checkpoint.h"

namespace suri::cli {

// Where a command's model comes from: -m or -hf.
struct ModelSource {
  std::string path;
  std::string repository;              // owner/name[:quant]
  std::vector<std::string> overrides;  // --override-kv, in GGUF's key names
  std::string file;                    // in the repository
  std::string token;
  bool offline = false;

  void add_flags(Flags& flags);
  void add_hub_flags(Flags& flags);  // only those that go with a repository
  bool given() const { return !path.empty() || !repository.empty(); }

  std::string name() const;  // the repository, or the last part of the path

  // The repository's model in the cache, fetched if need be.
  std::string download() const;
  std::string download_projector() const;  // after the model; empty if it has no mmproj file

  // Downloads the model if need be, with a progress bar on standard error, and opens it. A folder gets only
  // the overrides of its sampling keys: it has no other GGUF keys until the engine translates it.
  Checkpoint open() const;
};

}  // namespace suri::cli
