#pragma once

#include "backends/cpu/kernels/simd.h"

// ByteDot<Format> sums the products of a group of weights and inputs exactly, four bytes a lane and a step.
// Weights of under 8 bits come unsigned, raised by Format::kOffset; whole bytes come signed.
namespace suri::cpu::SURI_ISA {

#if defined(__AVX2__) && !defined(__AVX512VNNI__) && !defined(__AVXVNNI__)

inline constexpr bool kHasShortSums = true;

// Without a dot-product instruction, each lane holds two 16-bit sums, of its first and its last two bytes,
// until they could overflow. They may wrap on the way, so long as they end in range.
SURI_INLINE int32_t make_bias(int first_sum, int last_sum) {
  return static_cast<int32_t>(static_cast<uint32_t>(-last_sum) << 16 |
                              (static_cast<uint32_t>(-first_sum) & 0xFFFF));
}

template <class Format>
struct ByteDot {
  using I16 = int16_t __attribute__((vector_size(sizeof(I32))));
  using U16 = uint16_t __attribute__((vector_size(sizeof(I32))));
  static constexpr bool kWholeBytes = Format::kBits == 8;
  static constexpr int kLargestWeight = Format::kOffset > 0 ? Format::kOffset : (1 << Format::kBits) - 1;
  static constexpr int kSafeSteps = kWholeBytes ? 8 : 32767 / (2 * 127 * kLargestWeight);
  static constexpr int kTileTokens = (kWholeBytes ? 4 : 5) + (kRegisters == 32);
  static constexpr bool kNeedsBias = Format::kOffset > 0;

  // Two products of whole bytes fit in 16 bits only if the weights' signs move to the inputs.
  struct Weights {
    U32 magnitudes;
    ByteSigns signs;
  };

  SURI_INLINE static Weights prepare(U32 weights) {
    return {kWholeBytes ? byte_magnitudes(weights) : weights, byte_signs(weights)};
  }

  SURI_INLINE static I32 join(I32 bias, I32 other) { return I32(U16(bias) + U16(other)); }
  SURI_INLINE static I32 start(I32 bias) { return I32(U16(bias) * uint16_t{Format::kOffset}); }

  SURI_INLINE static I32 add(I32 sum, Weights weights, I32 inputs) {
    if constexpr (kWholeBytes) {
      sum = dot_shorts(sum, dot_byte_pairs(weights.magnitudes, apply_signs(inputs, weights.signs)),
                       splat(0x10001));
    } else {
      sum = I32(U16(sum) + U16(dot_byte_pairs(weights.magnitudes, inputs)));
    }
    pin(sum);
    return sum;
  }

  // Or the compiler regroups the additions and spills the products.
  SURI_INLINE static void pin([[maybe_unused]] I32& sum) {
#ifndef SURI_KEEP_LOOPS
    asm("" : "+v"(sum));
#endif
  }

  SURI_INLINE static I32 finish(I32 sum) {
    return kWholeBytes ? sum : dot_shorts(I32{}, sum, splat(0x10001));
  }

  // Signed byte `index` of each lane, as `add_scaled` wants it.
  SURI_INLINE static I32 scale(U32 bytes, int index) {
    if constexpr (kWholeBytes) return I32(bytes << (24 - 8 * index)) >> 24;
    const U32 pattern = U32(lane_numbers() & 3) * 0x04000400U + (0x00800080U + 0x01000100U * index);
    return I32(I16(shuffle_bytes(bytes, pattern)) >> 8);
  }

  SURI_INLINE static I32 add_scaled(I32 total, I32 sum, I32 scale) {
    return kWholeBytes ? total + sum * scale : dot_shorts(total, sum, scale);
  }
};

#else

inline constexpr bool kHasShortSums = false;

SURI_INLINE int32_t make_bias(int first_sum, int last_sum) { return -(first_sum + last_sum); }

template <class Format>
struct ByteDot {
  static constexpr bool kRaisesBytes = Format::kBits == 8 && kUnsignedByteWeights;
  static constexpr int kOffset = kRaisesBytes ? 128 : Format::kOffset;
  static constexpr int kSafeSteps = 8;
  static constexpr int kTileTokens = kRegisters == 32 ? 6
                                     : kLanes == 4    ? 3
                                                      : 5;  // plain C++ needs more registers
  static constexpr bool kNeedsBias = kOffset > 0;

  using Weights = U32;

  SURI_INLINE static Weights prepare(U32 weights) { return kRaisesBytes ? weights ^ 0x80808080U : weights; }
  SURI_INLINE static I32 join(I32 bias, I32 other) { return bias + other; }
  SURI_INLINE static I32 start(I32 bias) { return bias * kOffset; }
  SURI_INLINE static I32 add(I32 sum, Weights weights, I32 inputs) { return dot_bytes(sum, weights, inputs); }
  SURI_INLINE static I32 finish(I32 sum) { return sum; }
  SURI_INLINE static I32 scale(U32 bytes, int index) { return I32(bytes << (24 - 8 * index)) >> 24; }
  SURI_INLINE static I32 add_scaled(I32 total, I32 sum, I32 scale) { return total + sum * scale; }
};

#endif

}  // namespace suri::cpu::SURI_ISA
