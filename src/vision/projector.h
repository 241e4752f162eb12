#pragma once

#include "formats/checkpoint.h"

namespace suri {

// A folder's vision encoder under the keys and tensor names that llama.cpp reads with --mmproj. It is checked
// as `build_vision` checks it, but for the language model. No matrix is read.
Checkpoint export_projector(const Checkpoint& folder, const std::vector<std::string>& overrides = {});

}  // namespace suri
