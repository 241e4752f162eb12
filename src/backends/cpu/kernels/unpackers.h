#pragma once

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/kernels/simd.h"
#include "quant/blocks.h"

// The block formats that the tiles read straight from a panel. Offsets are those of the format's block in a
// file.
//
// A block is made of groups of weights that share a scale. `weights(block, group, step)` gives each lane the
// group's weights 4 step to 4 step + 3, as bytes. Blocks of 32 have one group and a float scale. Blocks of
// 256 also give each group an integer scale, and perhaps a minimum, four to a word.
namespace suri::cpu::SURI_ISA {

// One block of kLanes consecutive rows.
struct Lanes {
  const std::byte* words;  // where the first row's field at offset 0 would lie, were it a word
  const std::byte* halves;

  SURI_INLINE U32 word(size_t offset) const { return load<U32>(words + offset * kPanelRows); }
  SURI_INLINE F32 half(size_t offset) const { return load_halves(halves + offset * kPanelRows); }

  SURI_INLINE U32 bits(size_t offset) const { return U32(load_bfloats(halves + offset * kPanelRows)) >> 16; }

  // A field of one byte. A row lies 1, 2 or 4 bytes on from the one before, by the size of the field.
  SURI_INLINE U32 byte(size_t offset) const {
    return U32(load_bytes(halves - (words - halves) / 2 + offset * kPanelRows)) & 0xFF;
  }

  SURI_INLINE Lanes down(size_t rows) const { return {words + 4 * rows, halves + 2 * rows}; }
  SURI_INLINE Lanes after(size_t bytes) const {
    return {words + bytes * kPanelRows, halves + bytes * kPanelRows};
  }
};

SURI_INLINE U32 nibbles(U32 word, uint32_t high) { return word >> (4 * high) & 0x0F0F0F0F; }

// Bit `from` moves to `to`. The bits that are wanted stay within their bytes.
SURI_INLINE U32 move_bits(U32 word, uint32_t from, uint32_t to) {
  if (!__builtin_constant_p(from)) return word >> from << to;
  return from > to ? word >> (from - to) : word << (to - from);
}

// Of a word's four bytes, the even or the odd ones as 16-bit numbers: the order of Slab256::sums.
SURI_INLINE U32 byte_pair(U32 word, size_t odd) { return word >> uint32_t(8 * odd) & 0x00FF00FF; }

// The nibbles of the low 16 bits, each in a byte.
SURI_INLINE U32 spread_nibbles(U32 bits) {
  const U32 bytes = ((bits & 0xFF00) << 8) | (bits & 0xFF);
  return (bytes | bytes << 4) & 0x0F0F0F0F;
}

template <int BlockValues, int BlockBytes, int GroupValues, int Bits, int Offset, bool HasMinimum>
struct Geometry {
  static constexpr int kBlockValues = BlockValues;
  static constexpr int kBlockBytes = BlockBytes;
  static constexpr int kGroupValues = GroupValues;
  static constexpr int kBits = Bits;
  static constexpr int kOffset = Offset;
  static constexpr bool kHasMinimum = HasMinimum;
  static constexpr int kLateScaleBytes = 0;  // at the end of a block, though they are needed first

  SURI_INLINE static F32 scale(Lanes block) { return block.half(0); }
  SURI_INLINE static F32 minimum(Lanes block) { return block.half(2); }
};

struct Q8_0 : Geometry<32, 34, 32, 8, 0, false> {
  SURI_INLINE static U32 weights(Lanes block, size_t /*group*/, size_t step) {
    return block.word(2 + 4 * step);
  }
};

struct Q4_0 : Geometry<32, 18, 32, 4, 8, false> {
  SURI_INLINE static U32 weights(Lanes block, size_t /*group*/, size_t step) {
    return nibbles(block.word(2 + step % 4 * 4), step / 4);
  }
};

struct IQ4_NL : Geometry<32, 18, 32, 8, 0, false> {
  SURI_INLINE static U32 weights(Lanes block, size_t /*group*/, size_t step) {
    return look_up_bytes(kIq4Values, nibbles(block.word(2 + step % 4 * 4), step / 4));
  }
};

struct IQ4_XS : Geometry<256, 136, 32, 8, 0, false> {
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    return look_up_bytes(kIq4Values, nibbles(block.word(8 + group * 16 + step % 4 * 4), step / 4));
  }

  // Spreads four nibbles and four pairs of bits over the bytes, and subtracts 32 from each without borrowing.
  SURI_INLINE static U32 group_scales(Lanes block, size_t quad) {
    U32 high = block.bits(2) >> uint32_t(8 * quad) & 0xFF;
    high = (high | high << 12) & 0x000F000F;
    const U32 scales =
        spread_nibbles(block.word(4) >> uint32_t(16 * quad)) | ((high << 4 | high << 10) & 0x30303030);
    return (scales + 0x60606060U) ^ 0x80808080U;
  }
};

// Eight 6-bit scales and eight 6-bit minimums in the three words from offset 4.
struct SixBitScales {
  SURI_INLINE static U32 unpack(U32 first_four, U32 low_bits, size_t quad) {
    return quad == 0 ? first_four & 0x3F3F3F3F : low_bits | (first_four >> 2 & 0x30303030);
  }
  SURI_INLINE static U32 group_scales(Lanes block, size_t quad) {
    return unpack(block.word(4), nibbles(block.word(12), 0), quad);
  }
  SURI_INLINE static U32 minimum_pair(Lanes block, size_t pair) {
    return byte_pair(unpack(block.word(8), nibbles(block.word(12), 1), pair / 2), pair % 2);
  }
};

struct Q4_K : Geometry<256, 144, 32, 4, 0, true>, SixBitScales {
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    return nibbles(block.word(16 + (group >> 1) * 32 + 4 * step), group & 1);
  }
};

struct Q5_K : Geometry<256, 176, 32, 5, 0, true>, SixBitScales {
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    const U32 fifth_bits = move_bits(block.word(16 + 4 * step), group, 4) & 0x10101010;
    return nibbles(block.word(48 + (group >> 1) * 32 + 4 * step), group & 1) | fifth_bits;
  }
};

struct Q6_K : Geometry<256, 210, 16, 6, 32, false> {
  static constexpr int kLateScaleBytes = 18;
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    const size_t half = group >> 3;
    const U32 low_bits = block.word(half * 64 + (group & 3) * 16 + 4 * step);
    const U32 high_bits = block.word(128 + half * 32 + (group & 1) * 16 + 4 * step);
    return nibbles(low_bits, group >> 2 & 1) | (move_bits(high_bits, group & 6, 4) & 0x30303030);
  }
  SURI_INLINE static U32 group_scales(Lanes block, size_t quad) { return block.word(192 + 4 * quad); }
  SURI_INLINE static F32 scale(Lanes block) { return block.half(208); }
};

}  // namespace suri::cpu::SURI_ISA
