#pragma once

// Plain C++ for any processor. Included by simd.h.
namespace suri::cpu::SURI_ISA {

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr bool kUnsignedByteWeights = true;  // whether `dot_bytes` reads its weights as unsigned

using F32 = float __attribute__((vector_size(16)));
using I32 = int32_t __attribute__((vector_size(16)));
using U32 = uint32_t __attribute__((vector_size(16)));

// Fused where the instruction set can; the same at every use.
SURI_INLINE F32 fma(F32 a, F32 b, F32 sum) { return a * b + sum; }

// To the nearest, ties to even, for magnitudes under 2^22.
SURI_INLINE I32 round_to_ints(F32 values) { return I32(U32(values + 0x1.8p23F) - 0x4B400000U); }

SURI_INLINE I32 permute(I32 values, I32 lanes) {
  return I32{values[lanes[0]], values[lanes[1]], values[lanes[2]], values[lanes[3]]};
}

SURI_INLINE U32 load_shorts(const void* source) {
  uint16_t shorts __attribute__((vector_size(8)));
  __builtin_memcpy(&shorts, source, sizeof shorts);
  return __builtin_convertvector(shorts, U32);
}

SURI_INLINE F32 load_halves(const void* source) {
  const U32 halves = load_shorts(source);
  const U32 magnitude = halves & 0x7FFF;
  const U32 subnormal = U32(__builtin_convertvector(I32(magnitude), F32) * 0x1p-24F);
  const U32 normal = (magnitude << 13) + (magnitude >= 0x7C00 ? U32{} + (224U << 23) : U32{} + (112U << 23));
  return F32((halves & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

SURI_INLINE F32 load_bfloats(const void* source) { return F32(load_shorts(source) << 16); }

// To the nearest, ties to even.
SURI_INLINE void store_halves(void* target, F32 values) {
  const U32 magnitude = U32(values) & 0x7FFFFFFF;
  U32 halves = (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  halves = magnitude < 0x38800000 ? U32(F32(magnitude) + 0.5F) & 0x7FF : halves;
  halves = magnitude >= 0x47800000 ? U32{} + 0x7C00 : halves;
  halves = magnitude > 0x7F800000 ? U32{} + 0x7E00 : halves;
  halves |= U32(values) >> 16 & 0x8000;
  for (int lane = 0; lane < kLanes; ++lane) static_cast<uint16_t*>(target)[lane] = halves[lane];
}

// A signed byte for each lane.
SURI_INLINE I32 load_bytes(const void* source) {
  const auto* bytes = static_cast<const int8_t*>(source);
  return I32{bytes[0], bytes[1], bytes[2], bytes[3]};
}

// The values are within -127 to 127.
SURI_INLINE void store_bytes(void* target, I32 values) {
  for (int lane = 0; lane < kLanes; ++lane)
    static_cast<int8_t*>(target)[lane] = static_cast<int8_t>(values[lane]);
}

// Each byte of `indices`, which is below 16, replaced by its entry.
inline U32 look_up_bytes(const int8_t (&table)[16], U32 indices) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  auto bytes = Bytes(indices);
  for (int i = 0; i < 16; ++i) bytes[i] = table[bytes[i]];
  return U32(bytes);
}

// The bytes at `places`, within each 16 bytes.
SURI_INLINE U32 shuffle_bytes(U32 bytes, U32 places) {
  return look_up_bytes(reinterpret_cast<const int8_t(&)[16]>(bytes), places);
}

// Byte by byte: that of `if_set` where `bytes` has the bit that `bits` has in that place.
SURI_INLINE U32 select_bytes(U32 bytes, uint32_t bits, U32 if_set, U32 if_clear) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  return if_set ^ ((if_set ^ if_clear) & U32(Bytes(bytes & bits) == 0));
}

// Adds to each lane the products of its two signed 16-bit halves.
SURI_INLINE I32 dot_shorts(I32 sum, I32 a, I32 b) {
#ifdef __SSE2__
  using I16 = int16_t __attribute__((vector_size(16)));
  return sum + __builtin_ia32_pmaddwd128(I16(a), I16(b));
#else
  return sum + (I32(U32(a) << 16) >> 16) * (I32(U32(b) << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

// Adds to each lane the products of its four bytes. The inputs are signed.
SURI_INLINE I32 dot_bytes(I32 sum, U32 weights, I32 inputs) {
  using I16 = int16_t __attribute__((vector_size(16)));
  const I16 even_inputs = I16(U32(inputs) << 8) >> 8;
  const I16 odd_inputs = I16(inputs) >> 8;
  sum = dot_shorts(sum, I32(weights & 0x00FF00FF), I32(even_inputs));
  return dot_shorts(sum, I32(weights >> 8 & 0x00FF00FF), I32(odd_inputs));
}

}  // namespace suri::cpu::SURI_ISA
