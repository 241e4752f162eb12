#pragma once

#include "backends/cpu/kernels/expanded_slab.h"

// The formats whose weights are fields of bits. Offsets are those of the format's block in a file.
namespace suri::cpu::SURI_ISA {

// The expander of a format that has an unpacker, through which a lone token reads the panel itself.
template <class Format>
struct Unpacking
    : Expander<std::conditional_t<Format::kBlockValues == 32, SmallBlocks<Format::kHasMinimum>,
                                  LargeBlock<Format::kGroupValues, Format::kGroupValues == 16 ? 5 : 4>>,
               Format::kBlockValues, Format::kBlockBytes> {
  using Unpacker = Format;

  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    constexpr size_t kSteps = Format::kGroupValues / 4;
    SURI_UNROLL for (size_t step = 0; step < Format::kBlockValues / 4; ++step)
        out.weights(step, Format::weights(block, step / kSteps, step % kSteps));
    if constexpr (Format::kBlockValues > 32) {
      SURI_UNROLL for (size_t quad = 0; quad < 16 / kSteps; ++quad) {
        out.signed_quad(quad, Format::group_scales(block, quad), Format::minimum_pair(block, 2 * quad),
                        Format::minimum_pair(block, 2 * quad + 1));
      }
    }
    out.scales(Format::scale(block), Format::kHasMinimum ? Format::minimum(block) : F32{});
  }
};

// The codes of Q4_1, Q5_0 and Q5_1, whose nibbles end the block and whose fifth bits come before those.
template <int BlockBytes, bool HasFifthBits, bool HasMinimum>
struct SmallCodes : Geometry<32, BlockBytes, 32, 5, 16, HasMinimum> {
  SURI_INLINE static U32 weights(Lanes block, size_t /*group*/, size_t step) {
    const U32 codes = nibbles(block.word(BlockBytes - 16 + step % 4 * 4), step / 4);
    if constexpr (!HasFifthBits) return codes;
    return by_bits(repeat_byte(block.word(BlockBytes - 20), step / 2), step % 2, codes | 0x10101010, codes);
  }
  SURI_INLINE static F32 minimum(Lanes block) { return block.half(2) + 16 * block.half(0); }
};

using Q4_1 = SmallCodes<20, false, true>;
using Q5_0 = SmallCodes<22, true, false>;
using Q5_1 = SmallCodes<24, true, true>;

struct MXFP4 : Geometry<32, 17, 32, 5, 16, false> {
  static constexpr int8_t kRaised[16] = {16, 17, 18, 19, 20, 22, 24, 28, 16, 15, 14, 13, 12, 10, 8, 4};
  SURI_INLINE static U32 weights(Lanes block, size_t /*group*/, size_t step) {
    return look_up_bytes(kRaised, nibbles(block.word(1 + step % 4 * 4), step / 4));
  }
  SURI_INLINE static F32 scale(Lanes block) { return F32(block.byte(0) << 23) * 0.5F; }
};

// Two bits of each weight, laid out as Q2_K's `pairs`, for a step of the `group`th 32 values.
SURI_INLINE U32 bit_pairs(Lanes block, size_t offset, size_t group, size_t step) {
  return block.word(offset + (group >> 2) * 32 + 4 * step) >> uint32_t((group & 3) * 2) & 0x03030303;
}

struct Q2_K : Geometry<256, 84, 16, 2, 0, true> {
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    return bit_pairs(block, 16, group >> 1, (group & 1) * 4 + step);
  }
  SURI_INLINE static U32 group_scales(Lanes block, size_t quad) { return nibbles(block.word(4 * quad), 0); }
  SURI_INLINE static U32 minimum_pair(Lanes block, size_t pair) {
    return byte_pair(nibbles(block.word(pair / 2 * 4), 1), pair % 2);
  }
  SURI_INLINE static F32 scale(Lanes block) { return block.half(80); }
  SURI_INLINE static F32 minimum(Lanes block) { return block.half(82); }
};

struct Q3_K : Geometry<256, 110, 16, 3, 0, true> {
  static constexpr int kLateScaleBytes = 14;
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    const size_t word = (group & 1) * 4 + step;
    return bit_pairs(block, 32, group >> 1, word) |
           (move_bits(block.word(4 * word), group >> 1, 2) & 0x04040404);
  }
  SURI_INLINE static U32 raised_scales(Lanes block, size_t quad) {
    return nibbles(block.word(96 + (quad & 1) * 4), quad >> 1) |
           (move_bits(block.word(104), 2 * quad, 4) & 0x30303030);
  }
  // 32 comes off each byte, and off each 16-bit number, without borrowing.
  SURI_INLINE static U32 group_scales(Lanes block, size_t quad) {
    return (raised_scales(block, quad) + 0x60606060U) ^ 0x80808080U;
  }
  SURI_INLINE static U32 minimum_pair(Lanes block, size_t pair) {
    return (byte_pair(raised_scales(block, pair / 2), pair % 2) + 0x7FE07FE0U) ^ 0x80008000U;
  }
  SURI_INLINE static F32 scale(Lanes block) { return block.half(108); }
  SURI_INLINE static F32 minimum(Lanes block) { return 4 * block.half(108); }
};

struct TQ2_0 : Geometry<256, 66, 32, 2, 0, true> {
  SURI_INLINE static U32 weights(Lanes block, size_t group, size_t step) {
    return bit_pairs(block, 0, group, step);
  }
  SURI_INLINE static U32 group_scales(Lanes /*block*/, size_t /*quad*/) { return U32{} + kEachByte; }
  SURI_INLINE static U32 minimum_pair(Lanes /*block*/, size_t /*pair*/) { return U32{} + 0x10001; }
  SURI_INLINE static F32 scale(Lanes block) { return block.half(64); }
  SURI_INLINE static F32 minimum(Lanes block) { return block.half(64); }
};

struct Q1_0 : Expander<SmallBlocks<false>, 128, 18> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t step = 0; step < 32; ++step) {
      out.weights(step, by_bits(repeat_byte(block.word(2 + step / 8 * 4), step / 2 % 4), step % 2,
                                U32{} + 17 * kEachByte, U32{} + 15 * kEachByte));
    }
    SURI_UNROLL for (size_t part = 0; part < 4; ++part) out.block_scale(part, block.half(0));
  }
};

struct TQ1_0 : Expander<LargeBlock<32, 4>, 256, 54> {
  // A byte is a fraction of 256, whose first digit in base 3 tells its third; tripling drops that digit.
  // Lowered by 128, which tripling keeps, the bytes compare as signed ones.
  template <int Run>
  SURI_INLINE static void expand_run(Lanes block, Expansion& out) {
    using Signed = int8_t __attribute__((vector_size(sizeof(U32))));
    using Wrapping = uint8_t __attribute__((vector_size(sizeof(U32))));
    constexpr BlockTQ1_0::Run kRun = BlockTQ1_0::kRuns[Run];
    SURI_UNROLL for (int byte = 0; byte < kRun.bytes; byte += 4) {
      auto rest = Wrapping(block.word(kRun.first_byte + byte) ^ 0x80808080U);
      SURI_UNROLL for (int digit = 0; digit < kRun.digits; ++digit, rest += rest + rest) {
        out.weights((kRun.first_value + digit * kRun.bytes + byte) / 4,
                    U32(-(Signed(rest) > int8_t{85 - 128}) - (Signed(rest) > int8_t{170 - 128})));
      }
    }
  }

  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    expand_run<0>(block, out);
    expand_run<1>(block, out);
    expand_run<2>(block, out);
    SURI_UNROLL for (size_t quad = 0; quad < 2; ++quad) out.quad(quad, U32{} + kEachByte, U32{} + kEachByte);
    out.scales(block.half(52), block.half(52));
  }
};

}  // namespace suri::cpu::SURI_ISA
