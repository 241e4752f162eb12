#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/gguf_keys.h"
#include "formats/tensor.h"

// Which file each tensor goes to, and where in it. No tensor is read here.
namespace suri {

// Zero is no limit.
struct ShardLimits {
  int64_t most_tensors = 0;
  uint64_t most_bytes = 0;  // of a file; a tensor that is larger gets a file to itself
  bool keys_apart = false;  // the first file holds no tensors

  bool any() const { return most_tensors > 0 || most_bytes > 0 || keys_apart; }
};

struct GgufShard {
  std::string path;
  std::string header;  // without its padding
  std::span<const Tensor> tensors;
  uint64_t alignment = 0;
  uint64_t bytes = 0;  // of the whole file
};

// Without limits, the one file `path`. With any, files named PATH-00001-of-00003.gguf, where PATH is `path`
// less its ".gguf". Keys that start with "split." are replaced by those that the files need.
std::vector<GgufShard> lay_out_gguf(const std::string& path, const GgufKeys& keys,
                                    std::span<const Tensor> tensors, const ShardLimits& limits);

// "-00001-of-00003.gguf"
std::string shard_suffix(int64_t number, int64_t count);

}  // namespace suri
