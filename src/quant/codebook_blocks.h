#pragma once

#include <cstdint>

// The blocks whose values come from a codebook, eight or four at a time. Each group of 16 or 32 values has a
// small number s, and is multiplied by scale * (2 s + 1). A set sign bit makes its value negative. Where
// eight values have seven, the last one makes their count even.
namespace suri {

// An entry's even values are in its low byte and its odd ones in its high one, as levels of 2 or 4 bits.
constexpr int level_in(uint16_t entry, int values, int index) {
  return entry >> (index % 2 * 8 + index / 2 * (16 / values)) & (values == 8 ? 3 : 15);
}

extern const uint16_t kIq1Codebook[2048];
extern const uint16_t kIq2XxsCodebook[256];
extern const uint16_t kIq2XsCodebook[512];
extern const uint16_t kIq2SCodebook[1024];
extern const uint16_t kIq3XxsCodebook[256];  // this one and the next have four values in an entry
extern const uint16_t kIq3SCodebook[512];

// What the levels stand for.
inline constexpr float kIq1Levels[] = {-1, 0, 1};
inline constexpr float kIq1Shift = 0.125F;  // added, or with a sign bit subtracted
inline constexpr float kIq2Levels[] = {1, 3.125F, 5.375F};
inline constexpr float kIq3XxsLevels[] = {1, 3, 5, 7, 9, 11, 13, 15.5F};
inline constexpr float kIq3SLevels[] = {1, 3, 5, 7, 9, 11, 13, 15};

#pragma pack(push, 2)

struct BlockIQ2_XXS {
  static constexpr int kSize = 256;
  uint16_t scale;
  struct Group {
    uint8_t indices[4];
    uint32_t signs_and_scale;  // four times seven signs, then s
  } groups[8];
};

struct BlockIQ2_XS {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint16_t eights[32];  // an index of nine bits, then seven signs
  uint8_t scales[8];    // a nibble for each 16 values
};

struct BlockIQ2_S {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint8_t indices[32];
  uint8_t signs[32];
  uint8_t high_indices[8];  // two bits for each
  uint8_t scales[8];        // a nibble for each 16 values
};

struct BlockIQ3_XXS {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint8_t indices[64];
  uint32_t signs_and_scales[8];  // as in IQ2_XXS
};

struct BlockIQ3_S {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint8_t indices[64];
  uint8_t high_indices[8];  // a bit for each
  uint8_t signs[32];
  uint8_t scales[4];  // a nibble for each 32 values
};

struct BlockIQ1_S {
  static constexpr int kSize = 256;
  uint16_t scale;
  uint8_t indices[32];
  uint16_t groups[8];  // three more bits for each of four indices, three of s, and the sign of the shift
};

struct BlockIQ1_M {
  static constexpr int kSize = 256;
  uint8_t indices[32];
  uint8_t high_indices[16];  // a nibble for each: three more bits, and the sign of its shift
  uint16_t scales[4];        // three bits of s for each of four groups of 16, then a nibble of the scale
};

#pragma pack(pop)

static_assert(sizeof(BlockIQ2_XXS) == 66 && sizeof(BlockIQ3_XXS) == 98 && sizeof(BlockIQ1_M) == 56);

}  // namespace suri
