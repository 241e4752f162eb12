#pragma once

#include <string>
#include <vector>

#include "formats/metadata.h"
#include "formats/tensor.h"

namespace suri {

struct GgufFile {
  Metadata metadata;
  std::vector<Tensor> tensors;
  uint32_t version = 0;
  int alignment = 0;
  size_t data_offset = 0;  // where the tensors start
};

// One file, which may be a shard. Arrays of arrays are left out of the metadata, and an unsigned integer that
// does not fit int64_t is held as a float.
GgufFile read_gguf_file(const std::string& path);

}  // namespace suri
