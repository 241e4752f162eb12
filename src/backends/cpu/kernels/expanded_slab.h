#pragma once

#include "backends/cpu/kernels/byte_dot.h"
#include "backends/cpu/kernels/tiling.h"
#include "backends/cpu/kernels/unpackers.h"

// Most formats reach the tiles through one of a few plain ones. An expander writes a slab of a panel in such
// a form to the first-level cache: a panel of words, with a byte for each weight and then the scales.
namespace suri::cpu::SURI_ISA {

// Writes the expanded slab of kLanes rows, and meanwhile prefetches.
class Expansion {
 public:
  static constexpr int kStepsPerPrefetch = 32 / kLanes;  // enough for the widest format

  SURI_INLINE Expansion(std::byte* slab, size_t row, Pacer& ahead)
      : words_(slab + 4 * row), caller_(ahead), ahead_(ahead) {}
  SURI_INLINE ~Expansion() { caller_ = ahead_; }

  // Weights 4 step to 4 step + 3, without a sign.
  SURI_INLINE void weights(size_t step, U32 bytes) {
    put(4 * step, bytes);
    if (step % kStepsPerPrefetch == 0) ahead_.keep_pace();
  }

  // For the first `Values` of a slab at a time, with a float scale for each 32.
  SURI_INLINE void next_weights(size_t values) {
    scales_ahead_ -= values - values / 4, words_ += values * kPanelRows;
  }
  SURI_INLINE void block_scale(size_t block, F32 scale, F32 minimum = F32{}) {
    put(scales_ahead_ + 8 * block, U32(scale));
    put(scales_ahead_ + 8 * block + 4, U32(minimum));
  }

  // For a block of 256, in which value = scale * group's scale * weight - minimum * group's minimum.
  SURI_INLINE void scales(F32 scale, F32 minimum) { block_scale(0, scale, minimum); }
  SURI_INLINE void quad(size_t quad, U32 scales, U32 minimums) {
    signed_quad(quad, scales, byte_pair(minimums, 0), byte_pair(minimums, 1));
  }
  SURI_INLINE void signed_quad(size_t quad, U32 scales, U32 even_minimums, U32 odd_minimums) {
    put(kSlabValues + 8 + 8 * quad, even_minimums);
    put(kSlabValues + 12 + 8 * quad, odd_minimums);
    SURI_UNROLL for (int i = 0; i < 4; ++i)
        put(kSlabValues + 40 + 16 * quad + 4 * i, U32(ByteDot<Q4_K>::scale(scales, i)));
  }

 private:
  SURI_INLINE void put(size_t offset, U32 word) { store(words_ + offset * kPanelRows, word); }

  std::byte* words_;
  size_t scales_ahead_ = kSlabValues;
  Pacer& caller_;
  Pacer ahead_;
};

// How the tiles read it. They are given the scales as their blocks.
template <int BlockValues, int GroupValues, int Bits, int Offset, bool HasMinimum>
struct Expanded : Geometry<BlockValues, 8, GroupValues, Bits, Offset, HasMinimum> {
  SURI_INLINE static F32 scale(Lanes block) { return F32(block.word(0)); }
  SURI_INLINE static F32 minimum(Lanes block) { return F32(block.word(4)); }
  SURI_INLINE static I32 ready_scale(Lanes block, size_t group) { return I32(block.word(40 + 4 * group)); }
  SURI_INLINE static U32 minimum_pair(Lanes block, size_t pair) { return block.word(8 + 4 * pair); }
};

// Blocks of 32, whose weights are within 16 of 16.
template <bool HasMinimum>
using SmallBlocks = Expanded<32, 32, 5, 16, HasMinimum>;

// Narrow weights allow longer runs of 16-bit sums. Sets without those compile one tile for all.
template <int GroupValues, int Bits>
using LargeBlock = Expanded<256, GroupValues, kHasShortSums ? Bits : 7, 0, true>;

// What every expander states.
template <class Form, int BlockValues, int BlockBytes>
struct Expander {
  using Target = Form;
  static constexpr int kBlockValues = BlockValues;
  static constexpr int kBlockBytes = BlockBytes;
};

// Each lane's bytes in another order: `places` names one of them in each of its own.
SURI_INLINE U32 pick_bytes(U32 word, uint32_t places) {
  return shuffle_bytes(word, U32(lane_numbers() & 3) * 0x04040404U + places);
}

// Each byte of `word` stands for eight weights. These select by the bits of byte `index`, for four of them.
SURI_INLINE U32 repeat_byte(U32 word, size_t index) {
  return pick_bytes(word, 0x01010101U * uint32_t(index));
}
SURI_INLINE U32 by_bits(U32 repeated, size_t upper, U32 if_set, U32 if_clear) {
  return select_bytes(repeated, upper == 0 ? 0x08040201U : 0x80402010U, if_set, if_clear);
}

inline constexpr uint32_t kEachByte = 0x01010101;

}  // namespace suri::cpu::SURI_ISA
