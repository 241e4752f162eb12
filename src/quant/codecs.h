#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "quant/tensor_type.h"

// What lies behind `decode` and `encode`.
namespace suri {

using BlockDecoder = void (*)(const std::byte* blocks, std::span<float> values);
using BlockEncoder = void (*)(std::span<const float> values, std::span<const float> importance,
                              std::byte* blocks);

// Null for a type that has none. Each falls back on those after it.
BlockDecoder find_decoder(TensorType type);
BlockDecoder find_codebook_decoder(TensorType type);

BlockEncoder find_encoder(TensorType type);
BlockEncoder find_level_encoder(TensorType type);
BlockEncoder find_offset_encoder(TensorType type);
BlockEncoder find_codebook_encoder(TensorType type);

template <class Block, void (*Decode)(const Block&, float*)>
void decode_each(const std::byte* blocks, std::span<float> values) {
  for (size_t first = 0; first < values.size(); first += Block::kSize, blocks += sizeof(Block)) {
    Block block;
    std::memcpy(&block, blocks, sizeof block);
    Decode(block, &values[first]);
  }
}

}  // namespace suri
