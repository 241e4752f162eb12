#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/gguf_layout.h"

namespace suri {

struct WriteOptions {
  int threads = 1;
  std::function<void(uint64_t done, uint64_t total)> progress;  // in bytes; it may throw to stop the work
  ShardLimits shards;
  std::vector<std::string> inputs;  // files that it is an error to replace
};

// Throws ArgumentError if `path` is one of them, under any name.
void refuse_to_replace_inputs(const std::string& path, std::span<const std::string> inputs);

// Writes the files of `lay_out_gguf`, holding only a batch of rows in memory. They appear together, once all
// are whole.
void write_gguf(const std::string& path, const GgufKeys& keys, std::span<const Tensor> tensors,
                const WriteOptions& options);

}  // namespace suri
