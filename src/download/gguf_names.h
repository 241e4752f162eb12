#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the path of a GGUF file in a repository says about it.
namespace suri::download {

bool is_gguf(std::string_view path);

bool is_gguf_projector(std::string_view path);

// A GGUF file that is no image projector, importance matrix or draft head.
bool is_gguf_model(std::string_view path);

// The last type that a path names, in capitals, such as Q4_K_M; or "".
std::string quant_of(std::string_view path);

// Whether a path has `tag` as a whole word, in any case. A tag that is a type must be `quant_of(path)`.
bool has_tag(std::string_view path, std::string_view tag);

// Every part of NAME-00002-of-00003.gguf in order, or just `path` if the model is in one file.
std::vector<std::string> shards_of(const std::string& path);

}  // namespace suri::download
