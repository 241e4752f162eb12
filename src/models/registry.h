#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "formats/metadata.h"

namespace suri {

class Exporter;
class Importer;
class ModelBuilder;

struct Architecture {
  std::string_view name;  // GGUF's
  void (*build)(ModelBuilder& model);
  // What config.json calls it, as its `model_type` or as a class in `architectures`.
  std::array<std::string_view, 4> hugging_face_names;
  void (*import)(Importer& hf);
  // What a file needs after the import, beyond the common keys, for llama.cpp to read it. May be null.
  void (*export_gguf)(Exporter& gguf);
  // Before that: the steps that move values about in matrices. Adapters take them too, so any tensor may be
  // missing, and what already has a file's layout must stay as it is. May be null.
  void (*lay_out_matrices)(Exporter& gguf);
};

// Whether the folder puts a vision encoder before a language model of the type that its text_config names.
bool wraps_any_language_model(const Metadata& config);

// Those that share its name or its function, the namesakes first. Converters differ on which name a model
// gets.
std::vector<const Architecture*> architectures_like(std::string_view name);

// Both throw UnsupportedError, listing the known ones.
const Architecture& find_architecture(const Metadata& gguf);
const Architecture& find_hugging_face_architecture(const Metadata& config);

}  // namespace suri
