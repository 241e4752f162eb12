#pragma once

#include <string>

#include "graph/adapter.h"
#include "models/model.h"

// Adapters from their files, bound to a model's program. Whatever does not fit it is refused by name.
namespace suri {

// Layers counted as llama.cpp's control vectors count them, with both ends. An end below 1 sets no limit.
struct LayerRange {
  int first = 0;
  int last = 0;
};

// A GGUF file, a PEFT folder, or one of that folder's two files. A PEFT adapter may also change parts that
// the text model has nothing to do with, such as a vision tower. Those are passed over with a warning, unless
// `uses_other_parts`.
AdapterWeights read_lora(const Model& model, const std::string& path, bool uses_other_parts = false);

// Of its directions, only those for `layers`.
AdapterWeights read_control_vector(const Model& model, const std::string& path, LayerRange layers);

// The size of the file that holds the weights of either kind, which is not opened.
uint64_t adapter_file_bytes(const std::string& path);

}  // namespace suri
