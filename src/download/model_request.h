#pragma once

#include <string>
#include <string_view>

namespace suri::download {

struct ModelRequest {
  std::string repository;  // owner/name
  std::string tag;         // a word of a GGUF file's name, such as Q4_K_M; empty for the default
  std::string file;        // a GGUF file's path in the repository, which takes the place of the tag
};

// Reads "owner/name[:tag]". Throws ArgumentError.
ModelRequest parse_model_request(std::string_view text);

}  // namespace suri::download
