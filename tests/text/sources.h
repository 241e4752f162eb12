#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/checkpoint.h"
#include "support/files.h"
#include "text/tokenizer.h"

namespace suri::testing {

using Tokens = std::vector<Token>;
using Strings = std::vector<std::string>;
using Integers = std::vector<int64_t>;

// The keys are those under "tokenizer.ggml.".
using TokenizerKeys = std::vector<std::pair<std::string, MetaValue>>;

inline Checkpoint gguf_with(const TokenizerKeys& keys, const TokenizerKeys& changes = {}) {
  Checkpoint checkpoint;
  checkpoint.metadata = Metadata("model.gguf");
  for (const auto& [key, value] : keys) checkpoint.metadata.set("tokenizer.ggml." + key, value);
  for (const auto& [key, value] : changes) checkpoint.metadata.set("tokenizer.ggml." + key, value);
  return checkpoint;
}

inline Checkpoint folder_at(const TempFolder& folder) {
  Checkpoint checkpoint;
  checkpoint.format = CheckpointFormat::kHuggingFace;
  checkpoint.path = folder.path();
  return checkpoint;
}

}  // namespace suri::testing
