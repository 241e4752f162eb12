#pragma once

// The vector types and operations that the kernels are written over.
//
// This folder is compiled once for each instruction set. Everything in it lives in that set's namespace and
// calls no inline function from outside, since the linker could hand its copy to a lesser processor.

#include <cstddef>
#include <cstdint>

#define SURI_INLINE [[gnu::always_inline]] inline

#ifdef SURI_KEEP_LOOPS
#define SURI_UNROLL
#else
#define SURI_UNROLL _Pragma("GCC unroll 64")
#endif

#if defined(SURI_EMULATE_AVX512) || defined(SURI_EMULATE_AVX512BW) || defined(SURI_EMULATE_AVXVNNI)
#include "backends/cpu/kernels/simd_emulated.h"
#elif defined(__AVX512VNNI__)
#include "backends/cpu/kernels/simd_avx512.h"
#elif defined(__AVX512BW__)
#include "backends/cpu/kernels/simd_avx512bw.h"
#elif defined(__AVXVNNI__)
#include "backends/cpu/kernels/simd_avxvnni.h"
#elif defined(__AVX2__)
#include "backends/cpu/kernels/simd_avx2.h"
#elif defined(__ARM_FEATURE_DOTPROD)
#include "backends/cpu/kernels/simd_neon.h"
#else
#include "backends/cpu/kernels/simd_generic.h"
#endif

namespace suri::cpu::SURI_ISA {

template <class T>
SURI_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SURI_INLINE T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
SURI_INLINE T load(const void* source) {
  T value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
SURI_INLINE void store(void* target, T value) {
  __builtin_memcpy(target, &value, sizeof value);
}

// Up to kLanes floats, and zeros after them: the tail of a row goes through the same code as its body.
SURI_INLINE F32 load_some(const float* source, int count) {
  if (count >= kLanes) [[likely]]
    return load<F32>(source);
  F32 value = {};
  __builtin_memcpy(&value, source, count * sizeof(float));
  return value;
}

SURI_INLINE void store_some(float* target, F32 value, int count) {
  if (count >= kLanes) [[likely]]
    return store(target, value);
  __builtin_memcpy(target, &value, count * sizeof(float));
}

SURI_INLINE F32 splat(float value) { return value - F32{}; }
SURI_INLINE I32 splat(int32_t value) { return value + I32{}; }
SURI_INLINE F32 to_floats(I32 values) { return __builtin_convertvector(values, F32); }

SURI_INLINE I32 lane_numbers() {
  constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<I32>(kNumbers);
}

// Folds the lanes in halves, in a fixed order.
template <class Vector, class Combine>
SURI_INLINE auto reduce(Vector values, Combine combine) {
  SURI_UNROLL for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    values = combine(values, Vector(permute(I32(values), lane_numbers() ^ distance)));
  }
  return values[0];
}

SURI_INLINE float sum_lanes(F32 values) {
  return reduce(values, [](F32 a, F32 b) { return a + b; });
}

template <class Vector>
SURI_INLINE auto max_lane(Vector values) {
  return reduce(values, [](Vector a, Vector b) { return greater(a, b); });
}

}  // namespace suri::cpu::SURI_ISA
