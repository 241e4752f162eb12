#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "quant/blocks.h"
#include "quant/codecs.h"
#include "quant/half.h"

// The definition of each format. Loops have fixed lengths and read local copies, so that they vectorise.
namespace suri {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are read as they lie");

using Codes = std::array<uint8_t, 32>;

Codes split_nibbles(const uint8_t (&nibbles)[16]) {
  Codes codes;
  for (int i = 0; i < 16; ++i) codes[i] = nibbles[i] & 15;
  for (int i = 0; i < 16; ++i) codes[i + 16] = nibbles[i] >> 4;
  return codes;
}

Codes five_bit_codes(const uint8_t (&nibbles)[16], const uint8_t (&high_bits)[4]) {
  Codes codes = split_nibbles(nibbles);
  for (int i = 0; i < 32; ++i) codes[i] |= (high_bits[i / 8] >> i % 8 & 1) << 4;
  return codes;
}

void scale_around(const Codes& codes, int zero, float scale, float* __restrict values) {
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<float>(codes[i] - zero);
}

void scale_from(const Codes& codes, float offset, float scale, float* __restrict values) {
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<float>(codes[i]) + offset;
}

void decode_block(const BlockQ4_0& block, float* values) {
  scale_around(split_nibbles(block.nibbles), 8, half_to_float(block.scale), values);
}

void scale_looked_up(const Codes& codes, float scale, float* values) {
  for (size_t i = 0; i < codes.size(); ++i) values[i] = scale * kIq4Values[codes[i]];
}

void decode_block(const BlockIQ4_NL& block, float* values) {
  scale_looked_up(split_nibbles(block.nibbles), half_to_float(block.scale), values);
}

void decode_block(const BlockMXFP4& block, float* values) {
  const Codes codes = split_nibbles(block.nibbles);
  const float scale = std::ldexp(1.0F, block.exponent - 128);
  for (size_t i = 0; i < codes.size(); ++i) values[i] = scale * kFp4Values[codes[i]];
}

void decode_block(const BlockIQ4_XS& block, float* values) {
  for (int group = 0; group < 8; ++group, values += 32) {
    const int low = block.low_scales[group / 2] >> (group % 2 * 4) & 15;
    const int high = block.high_scales[group / 4] >> (group % 4 * 2) & 3;
    scale_looked_up(split_nibbles(block.nibbles[group]),
                    half_to_float(block.scale) * static_cast<float>((high << 4 | low) - 32), values);
  }
}

void decode_block(const BlockQ4_1& block, float* values) {
  scale_from(split_nibbles(block.nibbles), half_to_float(block.offset), half_to_float(block.scale), values);
}

void decode_block(const BlockQ5_0& block, float* values) {
  scale_around(five_bit_codes(block.nibbles, block.high_bits), 16, half_to_float(block.scale), values);
}

void decode_block(const BlockQ5_1& block, float* values) {
  const Codes codes = five_bit_codes(block.nibbles, block.high_bits);
  scale_from(codes, half_to_float(block.offset), half_to_float(block.scale), values);
}

void decode_block(const BlockQ8_0& block, float* __restrict values) {
  const float scale = half_to_float(block.scale);
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<float>(block.codes[i]);
}

// Q4_K and Q5_K.
template <class Block>
requires requires(Block block) { block.min_scale; }
void decode_block(const Block& block, float* values) {
  const float scale = half_to_float(block.scale);
  const float min_scale = half_to_float(block.min_scale);
  for (int sub = 0; sub < 8; ++sub, values += 32) {
    Codes codes;
    for (int i = 0; i < 32; ++i) codes[i] = block.nibbles[sub / 2 * 32 + i] >> (sub % 2 * 4) & 15;
    if constexpr (requires { block.high_bits; }) {
      for (int i = 0; i < 32; ++i) codes[i] |= (block.high_bits[i] >> sub & 1) << 4;
    }
    scale_from(codes, -(min_scale * static_cast<float>(block.sub.min(sub))),
               scale * static_cast<float>(block.sub.scale(sub)), values);
  }
}

void decode_block(const BlockQ6_K& block, float* __restrict values) {
  const float scale = half_to_float(block.scale);
  for (size_t sub = 0; sub < 16; ++sub, values += 16) {
    const size_t half = sub / 8;
    const size_t first = sub % 8 * 16;  // within the half
    const uint8_t* nibbles = block.nibbles + half * 64 + first % 64;
    const uint8_t* pairs = block.high_pairs + half * 32 + first % 32;
    const auto nibble_shift = static_cast<int>(first / 64 * 4);
    const auto pair_shift = static_cast<int>(first / 32 * 2);
    const float step = scale * static_cast<float>(block.sub_scales[sub]);
    for (int i = 0; i < 16; ++i) {
      const int code = (nibbles[i] >> nibble_shift & 15) | (pairs[i] >> pair_shift & 3) << 4;
      values[i] = step * static_cast<float>(code - 32);
    }
  }
}

int pair_at(const uint8_t (&pairs)[64], int index) {
  return pairs[index / 128 * 32 + index % 32] >> (index / 32 % 4 * 2) & 3;
}

void decode_block(const BlockQ2_K& block, float* __restrict values) {
  for (int sub = 0; sub < 16; ++sub) {
    const float step = half_to_float(block.scale) * static_cast<float>(block.sub[sub] & 15);
    const float min = half_to_float(block.min_scale) * static_cast<float>(block.sub[sub] >> 4);
    for (int i = 16 * sub; i < 16 * sub + 16; ++i)
      values[i] = step * static_cast<float>(pair_at(block.pairs, i)) - min;
  }
}

void decode_block(const BlockQ3_K& block, float* __restrict values) {
  for (int sub = 0; sub < 16; ++sub) {
    const int low = block.low_scales[sub % 8] >> (sub / 8 * 4) & 15;
    const int high = block.high_scales[sub % 4] >> (sub / 4 * 2) & 3;
    const float step = half_to_float(block.scale) * static_cast<float>((high << 4 | low) - 32);
    for (int i = 16 * sub; i < 16 * sub + 16; ++i) {
      const int code = pair_at(block.pairs, i) | (block.high_bits[i % 32] >> i / 32 & 1) << 2;
      values[i] = step * static_cast<float>(code - 4);
    }
  }
}

void decode_block(const BlockTQ2_0& block, float* __restrict values) {
  for (int i = 0; i < 256; ++i)
    values[i] = half_to_float(block.scale) * static_cast<float>(pair_at(block.pairs, i) - 1);
}

void decode_block(const BlockTQ1_0& block, float* __restrict values) {
  for (const BlockTQ1_0::Run& run : BlockTQ1_0::kRuns) {
    for (int i = 0; i < run.bytes; ++i) {
      int rest = block.fractions[run.first_byte + i];
      for (int digit = 0; digit < run.digits; ++digit, rest &= 255) {
        rest *= 3;
        values[run.first_value + digit * run.bytes + i] =
            half_to_float(block.scale) * static_cast<float>((rest >> 8) - 1);
      }
    }
  }
}

void decode_block(const BlockQ1_0& block, float* __restrict values) {
  const float scale = half_to_float(block.scale);
  for (int i = 0; i < 128; ++i) values[i] = (block.bits[i / 8] >> i % 8 & 1) != 0 ? scale : -scale;
}

template <class Block>
constexpr BlockDecoder decode_blocks = decode_each<Block, decode_block>;

template <float (*Widen)(uint16_t)>
void decode_16_bits(const std::byte* __restrict bytes, std::span<float> values) {
  constexpr size_t kRun = 32;
  size_t first = 0;
  std::array<uint16_t, kRun> run;
  for (; first + kRun <= values.size(); first += kRun) {
    std::memcpy(run.data(), bytes + 2 * first, sizeof run);
    for (size_t i = 0; i < kRun; ++i) values[first + i] = Widen(run[i]);
  }
  for (; first < values.size(); ++first) {
    std::memcpy(run.data(), bytes + 2 * first, 2);
    values[first] = Widen(run[0]);
  }
}

void decode_f32(const std::byte* bytes, std::span<float> values) {
  if (!values.empty()) std::memcpy(values.data(), bytes, values.size_bytes());
}

}  // namespace

BlockDecoder find_decoder(TensorType type) {
  switch (type) {
    case TensorType::kF32:
      return decode_f32;
    case TensorType::kF16:
      return decode_16_bits<half_to_float>;
    case TensorType::kBF16:
      return decode_16_bits<bfloat_to_float>;
    case TensorType::kQ4_0:
      return decode_blocks<BlockQ4_0>;
    case TensorType::kQ4_1:
      return decode_blocks<BlockQ4_1>;
    case TensorType::kQ5_0:
      return decode_blocks<BlockQ5_0>;
    case TensorType::kQ5_1:
      return decode_blocks<BlockQ5_1>;
    case TensorType::kIQ4_NL:
      return decode_blocks<BlockIQ4_NL>;
    case TensorType::kMXFP4:
      return decode_blocks<BlockMXFP4>;
    case TensorType::kIQ4_XS:
      return decode_blocks<BlockIQ4_XS>;
    case TensorType::kQ8_0:
      return decode_blocks<BlockQ8_0>;
    case TensorType::kQ4_K:
      return decode_blocks<BlockQ4_K>;
    case TensorType::kQ5_K:
      return decode_blocks<BlockQ5_K>;
    case TensorType::kQ6_K:
      return decode_blocks<BlockQ6_K>;
    case TensorType::kQ2_K:
      return decode_blocks<BlockQ2_K>;
    case TensorType::kQ3_K:
      return decode_blocks<BlockQ3_K>;
    case TensorType::kTQ1_0:
      return decode_blocks<BlockTQ1_0>;
    case TensorType::kTQ2_0:
      return decode_blocks<BlockTQ2_0>;
    case TensorType::kQ1_0:
      return decode_blocks<BlockQ1_0>;
    default:
      return find_codebook_decoder(type);
  }
}

}  // namespace suri
