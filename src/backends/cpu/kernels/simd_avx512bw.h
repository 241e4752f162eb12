#pragma once

// GCC 12 takes the intrinsics' deliberately undefined operands for mistakes.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>

// AVX-512 with its byte operations. Included by simd.h; simd_generic.h says what each operation does.
namespace suri::cpu::SURI_ISA {

inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;

using F32 = float __attribute__((vector_size(64)));
using I32 = int32_t __attribute__((vector_size(64)));
using U32 = uint32_t __attribute__((vector_size(64)));

SURI_INLINE F32 fma(F32 a, F32 b, F32 sum) { return _mm512_fmadd_ps(a, b, sum); }
SURI_INLINE I32 round_to_ints(F32 values) { return I32(_mm512_cvtps_epi32(values)); }
SURI_INLINE I32 permute(I32 values, I32 lanes) {
  return I32(_mm512_permutexvar_epi32(__m512i(lanes), __m512i(values)));
}

SURI_INLINE F32 load_halves(const void* source) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(static_cast<const __m256i*>(source)));
}

SURI_INLINE F32 load_bfloats(const void* source) {
  return F32(U32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(static_cast<const __m256i*>(source)))) << 16);
}

SURI_INLINE void store_halves(void* target, F32 values) {
  _mm256_storeu_si256(static_cast<__m256i*>(target), _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

SURI_INLINE I32 load_bytes(const void* source) {
  return I32(_mm512_cvtepi8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(source))));
}

SURI_INLINE void store_bytes(void* target, I32 values) {
  _mm_storeu_si128(static_cast<__m128i*>(target), _mm512_cvtepi32_epi8(__m512i(values)));
}

SURI_INLINE U32 look_up_bytes(const int8_t (&table)[16], U32 indices) {
  const __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
  return U32(_mm512_shuffle_epi8(entries, __m512i(indices)));
}

SURI_INLINE U32 shuffle_bytes(U32 bytes, U32 places) {
  return U32(_mm512_shuffle_epi8(__m512i(bytes), __m512i(places)));
}

SURI_INLINE U32 select_bytes(U32 bytes, uint32_t bits, U32 if_set, U32 if_clear) {
  const __mmask64 mask = _mm512_test_epi8_mask(__m512i(bytes), __m512i(U32{} + bits));
  return U32(_mm512_mask_blend_epi8(mask, __m512i(if_clear), __m512i(if_set)));
}

// Each 16-bit index replaced by its entry, 64 entries at a time.
#define SURI_LOOKS_UP_SHORTS
template <int Size>
SURI_INLINE U32 look_up_shorts(const uint16_t* table, U32 indices) {
  if constexpr (Size == 64) {
    return U32(_mm512_permutex2var_epi16(_mm512_loadu_si512(table), __m512i(indices),
                                         _mm512_loadu_si512(table + 32)));
  } else {
    const __mmask32 is_upper = _mm512_test_epi16_mask(__m512i(indices), __m512i(U32{} + Size / 2 * 0x10001));
    return U32(_mm512_mask_blend_epi16(is_upper, __m512i(look_up_shorts<Size / 2>(table, indices)),
                                       __m512i(look_up_shorts<Size / 2>(table + Size / 2, indices))));
  }
}

#ifndef __AVX512VNNI__

SURI_INLINE I32 dot_shorts(I32 sum, I32 a, I32 b) {
  return sum + I32(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

// As in simd_avx2.h.
SURI_INLINE I32 dot_byte_pairs(U32 weights, I32 inputs) {
  return I32(_mm512_maddubs_epi16(__m512i(weights), __m512i(inputs)));
}

SURI_INLINE U32 byte_magnitudes(U32 bytes) { return U32(_mm512_abs_epi8(__m512i(bytes))); }

using ByteSigns = __mmask64;
SURI_INLINE ByteSigns byte_signs(U32 bytes) { return _mm512_movepi8_mask(__m512i(bytes)); }
SURI_INLINE I32 apply_signs(I32 bytes, ByteSigns signs) {
  return I32(_mm512_mask_sub_epi8(__m512i(bytes), signs, __m512i{}, __m512i(bytes)));
}

#endif

}  // namespace suri::cpu::SURI_ISA
