#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/metadata.h"

namespace suri {

class Checkpoint;

struct TokenizerExportOptions {
  int rows = 0;  // of the embedding, to which the vocabulary is padded or cut; 0 leaves it as it is
  std::string_view chat_template;  // shows which tokens end a turn
  bool may_rename = false;  // general.name, from which readers take whether added tokens swallow spaces
};

// Adds a folder's tokenizer to `keys` as `tokenizer.ggml.*`, and compares the two on probe texts. Throws
// UnsupportedError if they split ordinary text differently. Returns a line for each lesser difference.
std::vector<std::string> export_tokenizer(const Checkpoint& folder, const TokenizerExportOptions& options,
                                          Metadata& keys);

}  // namespace suri
