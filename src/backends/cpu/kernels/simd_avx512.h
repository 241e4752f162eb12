#pragma once

#include "backends/cpu/kernels/simd_avx512bw.h"

// AVX-512 with VNNI. Included by simd.h; simd_generic.h says what each operation does.
namespace suri::cpu::SURI_ISA {

inline constexpr bool kUnsignedByteWeights = true;

// As assembly, because GCC 12 copies the accumulator around each use of the intrinsic.
SURI_INLINE I32 dot_bytes(I32 sum, U32 weights, I32 inputs) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(inputs));
  return sum;
}

SURI_INLINE I32 dot_shorts(I32 sum, I32 a, I32 b) {
  return I32(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}

}  // namespace suri::cpu::SURI_ISA
