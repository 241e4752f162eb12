#pragma once

#include <vector>

#include "formats/checkpoint.h"
#include "formats/gguf_keys.h"

namespace suri {

// What `write_gguf` writes. The tensors are lazy views.
struct GgufContent {
  GgufKeys keys;
  std::vector<Tensor> tensors;
};

// A GGUF model as it is stored, over all its shards and without the keys that tie them together. Throws
// ArgumentError for a folder.
GgufContent stored_content(const Checkpoint& checkpoint);

}  // namespace suri
