#pragma once

#include <cstddef>
#include <span>

#include "quant/tensor_type.h"

// What lies behind `decode` and `encode`.
namespace suri {

using BlockDecoder = void (*)(const std::byte* blocks, std::span<float> values);
using BlockEncoder = void (*)(std::span<const float> values, std::byte* blocks);

// Null for a type that has none.
BlockDecoder find_decoder(TensorType type);
BlockEncoder find_encoder(TensorType type);

}  // namespace suri
