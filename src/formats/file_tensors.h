#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "formats/tensor.h"

// The checks on a header's table of tensors that both formats need.
namespace suri {

// A tensor as a header declares it, still without a source.
struct TensorEntry {
  Tensor tensor;
  uint64_t offset = 0;  // from the start of the file's data
};

// Throws unless the sizes, in GGUF's order, are within the limits and a row is a whole number of blocks.
Tensor declare_tensor(const std::string& path, std::string name, TensorType type,
                      std::span<const uint64_t> sizes);

// Gives each tensor its rows in `file`. Throws if two overlap, or one does not end within the file.
std::vector<Tensor> bind_tensors(const std::shared_ptr<const MappedFile>& file, uint64_t data_start,
                                 std::vector<TensorEntry> entries);

[[noreturn]] void throw_truncated(const MappedFile& file, std::string_view needs, uint64_t bytes);

}  // namespace suri
