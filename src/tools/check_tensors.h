#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/tensor.h"

namespace suri {

struct TensorFault {
  std::string tensor;
  std::string cause;
};

// Reads every tensor that can be decoded, and finds those with values that are NaN or infinite, or are all
// zero in a matrix. In a quantized tensor, the first two come from a block's scale. `progress` counts bytes.
std::vector<TensorFault> find_faults(std::span<const Tensor> tensors, int threads,
                                     const std::function<void(uint64_t done, uint64_t total)>& progress);

}  // namespace suri
