// The definition of each format that has a codebook.
#include <bit>

#include "quant/codebook_blocks.h"
#include "quant/codecs.h"
#include "quant/half.h"

namespace suri {
namespace {

float group_step(uint16_t scale, uint32_t multiple) {
  return half_to_float(scale) * static_cast<float>(2 * multiple + 1);
}

uint32_t nibble_at(const uint8_t* nibbles, int index) { return nibbles[index / 2] >> (index % 2 * 4) & 15; }

uint32_t with_eighth_sign(uint32_t bits) { return (bits & 127) | (std::popcount(bits & 127) & 1) << 7; }

// These write eight values, and return the place after them.
float* write_signed(std::initializer_list<uint16_t> entries, const float* levels, uint32_t signs, float step,
                    float* values) {
  const int width = 8 / static_cast<int>(entries.size());
  for (const uint16_t entry : entries) {
    for (int i = 0; i < width; ++i, signs >>= 1)
      *values++ = ((signs & 1) != 0 ? -step : step) * levels[level_in(entry, width, i)];
  }
  return values;
}

float* write_shifted(int index, bool downwards, float step, float* values) {
  const float shift = downwards ? -kIq1Shift : kIq1Shift;
  for (int i = 0; i < 8; ++i) *values++ = step * (kIq1Levels[level_in(kIq1Codebook[index], 8, i)] + shift);
  return values;
}

void decode_entries(const BlockIQ2_XXS& block, float* values) {
  for (int i = 0; i < 32; ++i) {
    const BlockIQ2_XXS::Group group = block.groups[i / 4];
    values = write_signed({kIq2XxsCodebook[group.indices[i % 4]]}, kIq2Levels,
                          with_eighth_sign(group.signs_and_scale >> (i % 4 * 7)),
                          group_step(block.scale, group.signs_and_scale >> 28), values);
  }
}

void decode_entries(const BlockIQ2_XS& block, float* values) {
  for (int i = 0; i < 32; ++i) {
    values = write_signed({kIq2XsCodebook[block.eights[i] & 511]}, kIq2Levels,
                          with_eighth_sign(block.eights[i] >> 9),
                          group_step(block.scale, nibble_at(block.scales, i / 2)), values);
  }
}

void decode_entries(const BlockIQ2_S& block, float* values) {
  for (int i = 0; i < 32; ++i) {
    const int index = block.indices[i] | (block.high_indices[i / 4] >> (i % 4 * 2) & 3) << 8;
    values = write_signed({kIq2SCodebook[index]}, kIq2Levels, block.signs[i],
                          group_step(block.scale, nibble_at(block.scales, i / 2)), values);
  }
}

void decode_entries(const BlockIQ3_XXS& block, float* values) {
  for (size_t i = 0; i < 32; ++i) {
    const auto entry = [&](size_t four) { return kIq3XxsCodebook[block.indices[four]]; };
    const uint32_t group = block.signs_and_scales[i / 4];
    values =
        write_signed({entry(2 * i), entry(2 * i + 1)}, kIq3XxsLevels, with_eighth_sign(group >> (i % 4 * 7)),
                     group_step(block.scale, group >> 28), values);
  }
}

void decode_entries(const BlockIQ3_S& block, float* values) {
  const auto entry = [&](int four) {
    return kIq3SCodebook[block.indices[four] | (block.high_indices[four / 8] >> four % 8 & 1) << 8];
  };
  for (int i = 0; i < 32; ++i) {
    values = write_signed({entry(2 * i), entry(2 * i + 1)}, kIq3SLevels, block.signs[i],
                          group_step(block.scale, nibble_at(block.scales, i / 4)), values);
  }
}

void decode_entries(const BlockIQ1_S& block, float* values) {
  for (int i = 0; i < 32; ++i) {
    const int group = block.groups[i / 4];
    values = write_shifted(block.indices[i] | (group >> (i % 4 * 3) & 7) << 8, group >> 15 != 0,
                           group_step(block.scale, group >> 12 & 7), values);
  }
}

void decode_entries(const BlockIQ1_M& block, float* values) {
  uint16_t scale = 0;
  for (int i = 0; i < 4; ++i) scale |= block.scales[i] >> 12 << 4 * i;
  for (int i = 0; i < 32; ++i) {
    const auto high = static_cast<int>(nibble_at(block.high_indices, i));
    values = write_shifted(block.indices[i] | (high & 7) << 8, high >= 8,
                           group_step(scale, block.scales[i / 8] >> (i / 2 % 4 * 3) & 7), values);
  }
}

}  // namespace

BlockDecoder find_codebook_decoder(TensorType type) {
  switch (type) {
    case TensorType::kIQ1_S:
      return decode_each<BlockIQ1_S, decode_entries>;
    case TensorType::kIQ1_M:
      return decode_each<BlockIQ1_M, decode_entries>;
    case TensorType::kIQ2_XXS:
      return decode_each<BlockIQ2_XXS, decode_entries>;
    case TensorType::kIQ2_XS:
      return decode_each<BlockIQ2_XS, decode_entries>;
    case TensorType::kIQ2_S:
      return decode_each<BlockIQ2_S, decode_entries>;
    case TensorType::kIQ3_XXS:
      return decode_each<BlockIQ3_XXS, decode_entries>;
    case TensorType::kIQ3_S:
      return decode_each<BlockIQ3_S, decode_entries>;
    default:
      return nullptr;
  }
}

}  // namespace suri
