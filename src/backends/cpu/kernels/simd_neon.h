#pragma once

#include <arm_neon.h>

// ARMv8.2 NEON with the dot product. Included by simd.h; simd_generic.h says what each operation does.
namespace suri::cpu::SURI_ISA {

inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 32;
inline constexpr bool kUnsignedByteWeights = false;

using F32 = float __attribute__((vector_size(16)));
using I32 = int32_t __attribute__((vector_size(16)));
using U32 = uint32_t __attribute__((vector_size(16)));

SURI_INLINE F32 fma(F32 a, F32 b, F32 sum) { return vfmaq_f32(sum, a, b); }
SURI_INLINE I32 round_to_ints(F32 values) { return vcvtnq_s32_f32(values); }
SURI_INLINE I32 permute(I32 values, I32 lanes) {
  return I32(vqtbl1q_u8(uint8x16_t(values), uint8x16_t(lanes * 0x04040404 + 0x03020100)));
}

SURI_INLINE U32 look_up_bytes(const int8_t (&table)[16], U32 indices) {
  return U32(vqtbl1q_s8(vld1q_s8(table), uint8x16_t(indices)));
}

SURI_INLINE U32 shuffle_bytes(U32 bytes, U32 places) {
  return U32(vqtbl1q_u8(uint8x16_t(bytes), uint8x16_t(places)));
}

SURI_INLINE U32 select_bytes(U32 bytes, uint32_t bits, U32 if_set, U32 if_clear) {
  return U32(vbslq_u8(vtstq_u8(uint8x16_t(bytes), uint8x16_t(U32{} + bits)), uint8x16_t(if_set),
                      uint8x16_t(if_clear)));
}

SURI_INLINE uint8x8_t load_eight_bytes(const void* source) {
  return vld1_u8(static_cast<const uint8_t*>(source));
}

SURI_INLINE F32 load_halves(const void* source) {
  return vcvt_f32_f16(vreinterpret_f16_u8(load_eight_bytes(source)));
}

SURI_INLINE F32 load_bfloats(const void* source) {
  return F32(vshll_n_u16(vreinterpret_u16_u8(load_eight_bytes(source)), 16));
}

SURI_INLINE void store_halves(void* target, F32 values) {
  vst1_u8(static_cast<uint8_t*>(target), vreinterpret_u8_f16(vcvt_f16_f32(values)));
}

SURI_INLINE I32 load_bytes(const void* source) {
  uint32_t word = 0;
  __builtin_memcpy(&word, source, sizeof word);
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(word)))));
}

SURI_INLINE void store_bytes(void* target, I32 values) {
  const int16x4_t shorts = vmovn_s32(values);
  const uint32_t word = vget_lane_u32(vreinterpret_u32_s8(vmovn_s16(vcombine_s16(shorts, shorts))), 0);
  __builtin_memcpy(target, &word, sizeof word);
}

SURI_INLINE I32 dot_bytes(I32 sum, U32 weights, I32 inputs) {
  // The form that reads one lane spares a broadcast, but GCC does not pick it by itself.
  const bool alike = (inputs[0] == inputs[1]) & (inputs[0] == inputs[2]) & (inputs[0] == inputs[3]);
  if (__builtin_constant_p(alike) && alike) {
    asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum) : "w"(weights), "w"(inputs[0]));
    return sum;
  }
  return vdotq_s32(sum, int8x16_t(weights), int8x16_t(inputs));
}

SURI_INLINE I32 dot_shorts(I32 sum, I32 a, I32 b) {
  sum = vmlal_s16(sum, vmovn_s32(a), vmovn_s32(b));
  return vmlal_s16(sum, vshrn_n_s32(a, 16), vshrn_n_s32(b, 16));
}

}  // namespace suri::cpu::SURI_ISA
