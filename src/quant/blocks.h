#pragma once

#include <cstdint>

// The blocks as they lie in a file. Every scale or offset of 16 bits is a half. A file promises them no
// alignment.
namespace suri {

// value = scale * (nibble - 8). Byte i holds value i in its low nibble and value i + 16 in its high one.
struct BlockQ4_0 {
  static constexpr int kSize = 32;
  uint16_t scale;
  uint8_t nibbles[16];
};

// value = scale * nibble + offset
struct BlockQ4_1 {
  static constexpr int kSize = 32;
  uint16_t scale;
  uint16_t offset;
  uint8_t nibbles[16];
};

// value = scale * (code - 16). Bit i of `high_bits` is the fifth bit of code i.
struct BlockQ5_0 {
  static constexpr int kSize = 32;
  uint16_t scale;
  uint8_t high_bits[4];
  uint8_t nibbles[16];
};

// value = scale * code + offset
struct BlockQ5_1 {
  static constexpr int kSize = 32;
  uint16_t scale;
  uint16_t offset;
  uint8_t high_bits[4];
  uint8_t nibbles[16];
};

// What a nibble of the IQ4 types stands for.
inline constexpr int8_t kIq4Values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};

// value = scale * kIq4Values[nibble], with the nibbles as in Q4_0.
struct BlockIQ4_NL {
  static constexpr int kSize = 32;
  uint16_t scale;
  uint8_t nibbles[16];
};

// Twice the values of a 4-bit float.
inline constexpr int8_t kFp4Values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// value = 2^(exponent - 128) * kFp4Values[nibble], with the nibbles as in Q4_0.
struct BlockMXFP4 {
  static constexpr int kSize = 32;
  uint8_t exponent;
  uint8_t nibbles[16];
};

// Eight groups like IQ4_NL's, each also multiplied by its 6-bit scale minus 32.
struct BlockIQ4_XS {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint8_t high_scales[2];  // two bits for each group
  uint8_t low_scales[4];   // four bits for each group
  uint8_t nibbles[8][16];
};

// value = scale * code
struct BlockQ8_0 {
  static constexpr int kSize = 32;
  uint16_t scale;
  int8_t codes[32];
};

// A 6-bit scale and a 6-bit minimum for each of eight sub-blocks. Those of the first four are the low bits
// of bytes 0-3 and 4-7. The others are split: a nibble in bytes 8-11, under the two spare bits of bytes 0-7.
struct SubBlockScales {
  uint8_t bytes[12];

  int scale(int sub) const {
    return sub < 4 ? bytes[sub] & 63 : (bytes[sub + 4] & 15) | (bytes[sub - 4] >> 6) << 4;
  }
  int min(int sub) const {
    return sub < 4 ? bytes[sub + 4] & 63 : bytes[sub + 4] >> 4 | (bytes[sub] >> 6) << 4;
  }
};

// Eight sub-blocks of 32. value = scale * sub.scale(s) * nibble - min_scale * sub.min(s).
// Each 32 bytes of `nibbles` hold an even sub-block in their low nibbles and the next one in their high ones.
struct BlockQ4_K {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint16_t min_scale;
  SubBlockScales sub;
  uint8_t nibbles[128];
};

// As Q4_K. Bit s of high_bits[i] is the fifth bit of code i of sub-block s.
struct BlockQ5_K {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint16_t min_scale;
  SubBlockScales sub;
  uint8_t high_bits[32];
  uint8_t nibbles[128];
};

// Sixteen sub-blocks of 16. value = scale * sub_scales[s] * (code - 32). Each half of 128 values has 64 bytes
// of `nibbles` (byte i: values i and i + 64) and 32 of `high_pairs` (byte i: values i, i + 32, i + 64, i +
// 96).
struct BlockQ6_K {
  static constexpr int kSize = 256;
  uint8_t nibbles[128];
  uint8_t high_pairs[64];
  int8_t sub_scales[16];
  uint16_t scale;
};

// Sixteen sub-blocks of 16. value = scale * s * code - min_scale * m, where a byte of `sub` holds s in its
// low nibble and m in its high one. Each half has 32 bytes of `pairs` (byte i: values i, i + 32, i + 64, i +
// 96).
struct BlockQ2_K {
  static constexpr int kSize = 256;
  uint8_t sub[16];
  uint8_t pairs[64];
  uint16_t scale;
  uint16_t min_scale;
};

// Sixteen sub-blocks of 16. value = scale * (s - 32) * (code - 4), with `pairs` as in Q2_K and `high_bits` as
// in Q5_K. Byte i of `low_scales` serves sub-blocks i and i + 8, and of `high_scales` i, i + 4, i + 8 and i
// + 12.
struct BlockQ3_K {
  static constexpr int kSize = 256;
  uint8_t high_bits[32];
  uint8_t pairs[64];
  uint8_t low_scales[8];
  uint8_t high_scales[4];
  uint16_t scale;
};

// value = scale * (code - 1), with `pairs` as in Q2_K.
struct BlockTQ2_0 {
  static constexpr int kSize = 256;
  uint8_t pairs[64];
  uint16_t scale;
};

// The same values. A byte is a fraction of 256, whose digits in base 3 are codes.
struct BlockTQ1_0 {
  static constexpr int kSize = 256;
  // Digit d of the byte `first_byte + i` is value `first_value + d * bytes + i`.
  struct Run {
    int first_byte, bytes, digits, first_value;
  };
  static constexpr Run kRuns[] = {{0, 32, 5, 0}, {32, 16, 5, 160}, {48, 4, 4, 240}};
  uint8_t fractions[52];
  uint16_t scale;
};

// value = scale where its bit is set, and otherwise -scale.
struct BlockQ1_0 {
  static constexpr int kSize = 128;
  uint16_t scale;
  uint8_t bits[16];
};

static_assert(sizeof(BlockQ2_K) == 84 && sizeof(BlockQ3_K) == 110 && sizeof(BlockTQ1_0) == 54);
static_assert(sizeof(BlockQ4_0) == 18 && sizeof(BlockQ4_1) == 20 && sizeof(BlockQ8_0) == 34);
static_assert(sizeof(BlockQ5_0) == 22 && sizeof(BlockQ5_1) == 24);
static_assert(sizeof(BlockQ4_K) == 144 && sizeof(BlockQ5_K) == 176 && sizeof(BlockQ6_K) == 210);

}  // namespace suri
