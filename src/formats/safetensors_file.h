#pragma once

#include <string>
#include <vector>

#include "formats/tensor.h"

namespace suri {

// The tensors of one file, in the order of their data, with their shapes turned to GGUF's order.
std::vector<Tensor> read_safetensors_file(const std::string& path);

}  // namespace suri
