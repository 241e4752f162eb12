#pragma once

#include "models/model.h"

namespace suri {

// Sets `pooling` and `normalises` from a sentence-transformers folder's modules.json, if there is one.
// Whatever cannot be read or followed goes to `pooling_refusal`, since the model is of use without it.
void read_sentence_modules(const std::string& folder, Model& model);

}  // namespace suri
