#pragma once

#include <vector>

#include "models/model.h"

namespace suri {

// Some tensors under the names that the model has in transformers, taken through its architecture's import.
// The model may be a GGUF file. Throws if one has no place; those of other towers are left out.
Checkpoint import_part(const Model& model, const std::vector<Tensor>& tensors);

}  // namespace suri
