#pragma once

#include "backends/cpu/kernels/expanded_slab.h"

// The formats whose weights are fields of bits. Offsets are those of the format's block in a file.
namespace suri::cpu::SURI_ISA {

// The codes of Q4_1, Q5_0 and Q5_1, whose nibbles end the block and whose fifth bits come before those.
template <class Form, int BlockBytes, bool HasFifthBits>
struct SmallCodes : Expander<Form, 32, BlockBytes> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t step = 0; step < 8; ++step) {
      U32 codes = nibbles(block.word(BlockBytes - 16 + step % 4 * 4), step / 4);
      if constexpr (HasFifthBits)
        codes =
            by_bits(repeat_byte(block.word(BlockBytes - 20), step / 2), step % 2, codes | 0x10101010, codes);
      out.weights(step, codes);
    }
    const F32 scale = block.half(0);
    out.block_scale(0, scale, Form::kHasMinimum ? block.half(2) + 16 * scale : F32{});
  }
};

using Q4_1 = SmallCodes<SmallBlocks<true>, 20, false>;
using Q5_0 = SmallCodes<SmallBlocks<false>, 22, true>;
using Q5_1 = SmallCodes<SmallBlocks<true>, 24, true>;

struct MXFP4 : Expander<SmallBlocks<false>, 32, 17> {
  static constexpr int8_t kRaised[16] = {16, 17, 18, 19, 20, 22, 24, 28, 16, 15, 14, 13, 12, 10, 8, 4};
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t step = 0; step < 8; ++step)
        out.weights(step, look_up_bytes(kRaised, nibbles(block.word(1 + step % 4 * 4), step / 4)));
    out.block_scale(0, F32(block.byte(0) << 23) * 0.5F);
  }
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

// Two bits of each weight, laid out as Q2_K's `pairs`.
SURI_INLINE U32 bit_pairs(Lanes block, size_t offset, size_t step) {
  return block.word(offset + step / 32 * 32 + step % 8 * 4) >> uint32_t(step / 8 % 4 * 2) & 0x03030303;
}

struct Q2_K : Expander<LargeBlock<16, 5>, 256, 84> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t step = 0; step < 32; ++step) {
      out.weights(step, bit_pairs(block, 16, step));
      out.weights(step + 32, bit_pairs(block, 16, step + 32));
    }
    SURI_UNROLL for (size_t quad = 0; quad < 4; ++quad)
        out.quad(quad, nibbles(block.word(4 * quad), 0), nibbles(block.word(4 * quad), 1));
    out.scales(block.half(80), block.half(82));
  }
};

struct Q3_K : Expander<LargeBlock<16, 5>, 256, 110> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t word = 0; word < 8; ++word) {
      SURI_UNROLL for (size_t step = word; step < 64; step += 8) out.weights(
          step, bit_pairs(block, 32, step) | (move_bits(block.word(4 * word), step / 8, 2) & 0x04040404));
    }
    SURI_UNROLL for (size_t quad = 0; quad < 4; ++quad) {
      const U32 raised = nibbles(block.word(96 + quad % 2 * 4), quad / 2) |
                         (move_bits(block.word(104), 2 * quad, 4) & 0x30303030);
      // 32 comes off each byte, and off each 16-bit number, without borrowing.
      const auto lowered = [&](size_t odd) { return (byte_pair(raised, odd) + 0x7FE07FE0U) ^ 0x80008000U; };
      out.signed_quad(quad, (raised + 0x60606060U) ^ 0x80808080U, lowered(0), lowered(1));
    }
    out.scales(block.half(108), 4 * block.half(108));
  }
};

SURI_INLINE void ternary_scales(F32 scale, Expansion& out) {
  SURI_UNROLL for (size_t quad = 0; quad < 2; ++quad) out.quad(quad, U32{} + kEachByte, U32{} + kEachByte);
  out.scales(scale, scale);
}

struct TQ2_0 : Expander<LargeBlock<32, 4>, 256, 66> {
  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    SURI_UNROLL for (size_t step = 0; step < 64; ++step) out.weights(step, bit_pairs(block, 0, step));
    ternary_scales(block.half(64), out);
  }
};

struct TQ1_0 : Expander<LargeBlock<32, 4>, 256, 54> {
  // The even and the odd bytes go apart, so that tripling carries each one's next digit into an empty byte.
  template <int Run>
  SURI_INLINE static void expand_run(Lanes block, Expansion& out) {
    constexpr BlockTQ1_0::Run kRun = BlockTQ1_0::kRuns[Run];
    SURI_UNROLL for (int byte = 0; byte < kRun.bytes; byte += 4) {
      U32 even = block.word(kRun.first_byte + byte);
      U32 odd = even >> 8;
      SURI_UNROLL for (int digit = 0; digit < kRun.digits; ++digit) {
        even &= 0x00FF00FF, odd &= 0x00FF00FF;
        even += even + even, odd += odd + odd;
        out.weights((kRun.first_value + digit * kRun.bytes + byte) / 4,
                    (even >> 8 & 0x00FF00FF) | (odd & 0xFF00FF00));
      }
    }
  }

  SURI_INLINE static void expand(Lanes block, Expansion& out) {
    expand_run<0>(block, out);
    expand_run<1>(block, out);
    expand_run<2>(block, out);
    ternary_scales(block.half(52), out);
  }
};

}  // namespace suri::cpu::SURI_ISA
