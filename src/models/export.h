#pragma once

#include <string>
#include <vector>

#include "formats/checkpoint.h"

namespace suri {

struct ExportedModel {
  Checkpoint checkpoint;                // without a tokenizer
  std::vector<std::string> departures;  // where llama.cpp will compute something else, or refuse the file
};

// `import_folder`, with the further keys and the layout of tensors that llama.cpp needs. It computes what the
// folder does, and is checked as `build_model` checks. No matrix is read.
ExportedModel export_folder(const Checkpoint& folder, const std::vector<std::string>& overrides);

}  // namespace suri
