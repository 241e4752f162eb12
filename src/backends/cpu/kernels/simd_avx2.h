#pragma once

#include <immintrin.h>

// AVX2 with FMA and F16C. Included by simd.h; simd_generic.h says what each operation does.
namespace suri::cpu::SURI_ISA {

inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;

using F32 = float __attribute__((vector_size(32)));
using I32 = int32_t __attribute__((vector_size(32)));
using U32 = uint32_t __attribute__((vector_size(32)));

SURI_INLINE F32 fma(F32 a, F32 b, F32 sum) { return _mm256_fmadd_ps(a, b, sum); }
SURI_INLINE I32 round_to_ints(F32 values) { return I32(_mm256_cvtps_epi32(values)); }
SURI_INLINE I32 permute(I32 values, I32 lanes) {
  return I32(_mm256_permutevar8x32_epi32(__m256i(values), __m256i(lanes)));
}

SURI_INLINE F32 load_halves(const void* source) {
  return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(source)));
}

SURI_INLINE F32 load_bfloats(const void* source) {
  return F32(U32(_mm256_cvtepu16_epi32(_mm_loadu_si128(static_cast<const __m128i*>(source)))) << 16);
}

SURI_INLINE void store_halves(void* target, F32 values) {
  _mm_storeu_si128(static_cast<__m128i*>(target), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

SURI_INLINE I32 load_bytes(const void* source) { return I32(_mm256_cvtepi8_epi32(_mm_loadu_si64(source))); }

SURI_INLINE void store_bytes(void* target, I32 values) {
  const __m128i shorts =
      _mm_packs_epi32(_mm256_castsi256_si128(__m256i(values)), _mm256_extracti128_si256(__m256i(values), 1));
  _mm_storeu_si64(target, _mm_packs_epi16(shorts, shorts));
}

SURI_INLINE U32 look_up_bytes(const int8_t (&table)[16], U32 indices) {
  const __m256i entries =
      _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
  return U32(_mm256_shuffle_epi8(entries, __m256i(indices)));
}

SURI_INLINE I32 dot_shorts(I32 sum, I32 a, I32 b) {
  return sum + I32(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

// The rest stands in for `dot_bytes`. Each 16-bit half gets two products of an unsigned and a signed byte.
SURI_INLINE I32 dot_byte_pairs(U32 weights, I32 inputs) {
  return I32(_mm256_maddubs_epi16(__m256i(weights), __m256i(inputs)));
}

SURI_INLINE U32 byte_magnitudes(U32 bytes) { return U32(_mm256_abs_epi8(__m256i(bytes))); }

using ByteSigns = U32;
SURI_INLINE ByteSigns byte_signs(U32 bytes) { return bytes; }
SURI_INLINE I32 apply_signs(I32 bytes, ByteSigns signs) {
  return I32(_mm256_sign_epi8(__m256i(bytes), __m256i(signs)));
}

// Within each 16 bytes. A place of 0x80 gives 0.
SURI_INLINE U32 shuffle_bytes(U32 bytes, U32 places) {
  return U32(_mm256_shuffle_epi8(__m256i(bytes), __m256i(places)));
}

SURI_INLINE U32 select_bytes(U32 bytes, uint32_t bits, U32 if_set, U32 if_clear) {
  const __m256i is_clear = _mm256_cmpeq_epi8(__m256i(bytes & bits), __m256i{});
  return if_set ^ ((if_set ^ if_clear) & U32(is_clear));
}

}  // namespace suri::cpu::SURI_ISA
