#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "quant/blocks.h"
#include "quant/codecs.h"
#include "quant/search.h"

// The encoders that only round. They give the same bytes as GGUF's reference quantizers.
namespace suri {
namespace {

using BlockValues = std::array<float, 32>;

// The inverse of a subnormal overflows. Such a scale is zero as a half anyway.
float inverse_of(float scale) { return std::abs(scale) < std::numeric_limits<float>::min() ? 0 : 1 / scale; }

void encode_block(const BlockValues& values, float magnitude, BlockQ8_0& block) {
  constexpr float kJustUnderHalf = 0x1.fffffep-2F;  // adding it and truncating rounds halves away from zero
  const float scale = magnitude / 127;
  const float inverse = inverse_of(scale);
  block.scale = float_to_half(scale);
  for (int i = 0; i < 32; ++i) {
    const float code = values[i] * inverse;
    block.codes[i] = static_cast<int8_t>(static_cast<int>(code + std::copysign(kJustUnderHalf, code)));
  }
}

void encode_block(const BlockValues& values, float magnitude, BlockQ4_0& block) {
  // The codes reach -8 but only +7, so the scale takes the sign that puts the extreme value at -8.
  const float extreme =
      *std::ranges::find_if(values, [&](float value) { return std::abs(value) == magnitude; });
  const float scale = extreme / -8;
  const float inverse = inverse_of(scale);
  block.scale = float_to_half(scale);
  std::array<uint8_t, 32> codes;
  for (int i = 0; i < 32; ++i) codes[i] = static_cast<int>(values[i] * inverse + 8.5F);
  for (uint8_t& code : codes) code = code > 15 ? 15 : code;
  for (int i = 0; i < 16; ++i) block.nibbles[i] = codes[i] | codes[i + 16] << 4;
}

template <class Block>
void encode_blocks(std::span<const float> values, std::span<const float> /*importance*/, std::byte* blocks) {
  for (size_t first = 0; first < values.size(); first += Block::kSize, blocks += sizeof(Block)) {
    BlockValues copy;
    std::memcpy(copy.data(), &values[first], sizeof copy);
    // A block that holds NaN or infinity decodes as NaN, so that the damage stays visible.
    Block block{.scale = kHalfNan};
    if (const float magnitude = search::largest_magnitude<32>(copy.data()); std::isfinite(magnitude)) {
      encode_block(copy, magnitude, block);
    }
    std::memcpy(blocks, &block, sizeof block);
  }
}

template <uint16_t (*Narrow)(float)>
void encode_16_bits(std::span<const float> values, std::span<const float> /*importance*/, std::byte* bytes) {
  for (const float value : values) {
    const uint16_t bits = Narrow(value);
    std::memcpy(bytes, &bits, sizeof bits);
    bytes += sizeof bits;
  }
}

void encode_f32(std::span<const float> values, std::span<const float> /*importance*/, std::byte* bytes) {
  if (!values.empty()) std::memcpy(bytes, values.data(), values.size_bytes());
}

}  // namespace

BlockEncoder find_encoder(TensorType type) {
  switch (type) {
    case TensorType::kF32:
      return encode_f32;
    case TensorType::kF16:
      return encode_16_bits<float_to_half>;
    case TensorType::kBF16:
      return encode_16_bits<float_to_bfloat>;
    case TensorType::kQ4_0:
      return encode_blocks<BlockQ4_0>;
    case TensorType::kQ8_0:
      return encode_blocks<BlockQ8_0>;
    default:
      return find_level_encoder(type);
  }
}

}  // namespace suri
