#pragma once

#include <immintrin.h>

// For tests: the header of an x86 set over plain AVX2, for a processor that lacks the set. Included by
// simd.h.
namespace suri::cpu::SURI_ISA {

// vpdpbusd. The even and the odd bytes go apart, so that no pair of products saturates.
template <class Vector, class Weights>
SURI_INLINE Vector emulate_dot_bytes(Vector sum, Weights weights, Vector inputs) {
  for (size_t half = 0; half < sizeof sum / 32; ++half) {
    const __m256i a = reinterpret_cast<const __m256i*>(&weights)[half];
    const __m256i b = reinterpret_cast<const __m256i*>(&inputs)[half];
    const __m256i even = _mm256_maddubs_epi16(a & _mm256_set1_epi16(0xFF), b);
    const __m256i odd = _mm256_maddubs_epi16(a & ~_mm256_set1_epi16(0xFF), b);
    const __m256i ones = _mm256_set1_epi16(1);
    __m256i& total = reinterpret_cast<__m256i*>(&sum)[half];
    total = _mm256_add_epi32(total,
                             _mm256_add_epi32(_mm256_madd_epi16(even, ones), _mm256_madd_epi16(odd, ones)));
  }
  return sum;
}

#ifndef SURI_EMULATE_AVXVNNI

// These hide the intrinsics of the same names. Each works on two halves.
#undef _mm512_cvtps_ph
#undef _mm512_mask_blend_epi8
#undef _mm512_mask_blend_epi16

union Wide {
  __m512i ints;
  __m512 floats;
  __m256i int_halves[2];
  __m256 float_halves[2];
  int32_t lanes[16];
  uint16_t shorts[32];
  int8_t bytes[64];
};

SURI_INLINE __m512i joined(__m256i low, __m256i high) { return Wide{.int_halves = {low, high}}.ints; }
SURI_INLINE __m512 joined(__m256 low, __m256 high) { return Wide{.float_halves = {low, high}}.floats; }
SURI_INLINE __m256i part(__m512i values, int half) { return Wide{.ints = values}.int_halves[half]; }
SURI_INLINE __m256 part(__m512 values, int half) { return Wide{.floats = values}.float_halves[half]; }
SURI_INLINE __m128i part(__m256i values, int half) {
  return half == 0 ? _mm256_castsi256_si128(values) : _mm256_extracti128_si256(values, 1);
}

template <auto Narrow, class... Vectors>
SURI_INLINE auto by_halves(Vectors... operands) {
  return joined(Narrow(part(operands, 0)...), Narrow(part(operands, 1)...));
}

SURI_INLINE __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) {
  return by_halves<_mm256_fmadd_ps>(a, b, c);
}
SURI_INLINE __m512i _mm512_cvtps_epi32(__m512 a) { return by_halves<_mm256_cvtps_epi32>(a); }
SURI_INLINE __m512 _mm512_cvtph_ps(__m256i a) { return by_halves<_mm256_cvtph_ps>(a); }
SURI_INLINE __m512i _mm512_cvtepu16_epi32(__m256i a) { return by_halves<_mm256_cvtepu16_epi32>(a); }
SURI_INLINE __m512i _mm512_shuffle_epi8(__m512i a, __m512i b) { return by_halves<_mm256_shuffle_epi8>(a, b); }

SURI_INLINE __m512i _mm512_abs_epi8(__m512i a) { return by_halves<_mm256_abs_epi8>(a); }
SURI_INLINE __m512i _mm512_madd_epi16(__m512i a, __m512i b) { return by_halves<_mm256_madd_epi16>(a, b); }
SURI_INLINE __m512i _mm512_maddubs_epi16(__m512i a, __m512i b) {
  return by_halves<_mm256_maddubs_epi16>(a, b);
}

SURI_INLINE __m512i _mm512_dpwssd_epi32(__m512i sum, __m512i a, __m512i b) {
  return by_halves<_mm256_add_epi32>(sum, _mm512_madd_epi16(a, b));
}

SURI_INLINE __mmask64 _mm512_movepi8_mask(__m512i a) {
  return __mmask64{uint32_t(_mm256_movemask_epi8(part(a, 1)))} << 32 |
         uint32_t(_mm256_movemask_epi8(part(a, 0)));
}

inline __m512i _mm512_mask_sub_epi8(__m512i kept, __mmask64 mask, __m512i a, __m512i b) {
  Wide result{.ints = kept};
  const Wide difference{.ints = by_halves<_mm256_sub_epi8>(a, b)};
  for (; mask != 0; mask &= mask - 1)
    result.bytes[__builtin_ctzll(mask)] = difference.bytes[__builtin_ctzll(mask)];
  return result.ints;
}

inline __mmask64 _mm512_test_epi8_mask(__m512i a, __m512i b) {
  return ~_mm512_movepi8_mask(by_halves<_mm256_cmpeq_epi8>(by_halves<_mm256_and_si256>(a, b), __m512i{}));
}

inline __m512i _mm512_mask_blend_epi8(__mmask64 mask, __m512i a, __m512i b) {
  return _mm512_mask_sub_epi8(a, mask, b, __m512i{});
}

SURI_INLINE __m512i _mm512_loadu_si512(const void* source) { return *static_cast<const __m512i_u*>(source); }

inline __m512i _mm512_permutex2var_epi16(__m512i low, __m512i indices, __m512i high) {
  const Wide table[] = {{.ints = low}, {.ints = high}};
  Wide result{.ints = indices};
  for (uint16_t& lane : result.shorts) lane = table[lane / 32 % 2].shorts[lane % 32];
  return result.ints;
}

inline __mmask32 _mm512_test_epi16_mask(__m512i a, __m512i b) {
  const Wide both{.ints = by_halves<_mm256_and_si256>(a, b)};
  __mmask32 mask = 0;
  for (int i = 0; i < 32; ++i) mask |= __mmask32{both.shorts[i] != 0} << i;
  return mask;
}

inline __m512i _mm512_mask_blend_epi16(__mmask32 mask, __m512i a, __m512i b) {
  Wide result{.ints = a};
  const Wide other{.ints = b};
  for (; mask != 0; mask &= mask - 1) result.shorts[__builtin_ctz(mask)] = other.shorts[__builtin_ctz(mask)];
  return result.ints;
}

SURI_INLINE __m512i _mm512_broadcast_i32x4(__m128i a) {
  return joined(_mm256_set_m128i(a, a), _mm256_set_m128i(a, a));
}

SURI_INLINE __m512i _mm512_cvtepi8_epi32(__m128i a) {
  return joined(_mm256_cvtepi8_epi32(a), _mm256_cvtepi8_epi32(_mm_srli_si128(a, 8)));
}

SURI_INLINE __m256i _mm512_cvtps_ph(__m512 a, int /*to nearest*/) {
  return _mm256_set_m128i(_mm256_cvtps_ph(part(a, 1), _MM_FROUND_TO_NEAREST_INT),
                          _mm256_cvtps_ph(part(a, 0), _MM_FROUND_TO_NEAREST_INT));
}

SURI_INLINE __m128i _mm512_cvtepi32_epi8(__m512i a) {
  int8_t bytes __attribute__((vector_size(16))) = {};
  for (int i = 0; i < 16; ++i) bytes[i] = static_cast<int8_t>(Wide{.ints = a}.lanes[i]);
  return __m128i(bytes);
}

SURI_INLINE __m512i _mm512_permutexvar_epi32(__m512i lanes, __m512i values) {
  Wide result{};
  for (int i = 0; i < 16; ++i)
    result.lanes[i] = Wide{.ints = values}.lanes[Wide{.ints = lanes}.lanes[i] & 15];
  return result.ints;
}

#endif

}  // namespace suri::cpu::SURI_ISA

// The one statement of assembly in these headers is that of `dot_bytes`.
#define asm(...) sum = emulate_dot_bytes(sum, weights, inputs)
#ifdef SURI_EMULATE_AVX512
#define __AVX512VNNI__ 1
#include "backends/cpu/kernels/simd_avx512.h"
#elif defined(SURI_EMULATE_AVX512BW)
#include "backends/cpu/kernels/simd_avx512bw.h"
#else
#define __AVXVNNI__ 1
#include "backends/cpu/kernels/simd_avxvnni.h"
#endif
#undef asm
