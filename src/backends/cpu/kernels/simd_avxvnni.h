#pragma once

#include "backends/cpu/kernels/simd_avx2.h"

// AVX2 with the dot product of AVX-VNNI. Included by simd.h; simd_generic.h says what each operation does.
namespace suri::cpu::SURI_ISA {

inline constexpr bool kUnsignedByteWeights = true;

SURI_INLINE I32 dot_bytes(I32 sum, U32 weights, I32 inputs) {
  // As assembly, because GCC 12 copies the accumulator around each use of the intrinsic. Without the prefix,
  // the assembler would pick the encoding of AVX-512.
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(weights), "x"(inputs));
  return sum;
}

}  // namespace suri::cpu::SURI_ISA
