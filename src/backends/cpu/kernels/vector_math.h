#pragma once

#include "backends/cpu/kernels/simd.h"

namespace suri::cpu::SURI_ISA {

inline constexpr float kInfinity = __builtin_inff();

// The one exponential, good to 2 units in the last place. It gives 0 below -64, where a softmax weight no
// longer counts and would soon be a slow subnormal, and stops growing at 88.
SURI_INLINE F32 exp(F32 x) {
  const F32 bounded = lesser(greater(x, splat(-64.0F)), splat(88.0F));
  const F32 shifted = fma(bounded, splat(1.442695041F), splat(0x1.8p23F));  // its low bits are n
  const F32 n = shifted - 0x1.8p23F;
  // x - n ln 2, with ln 2 in two parts so that the first product is exact
  const F32 r = fma(n, splat(2.12194440e-4F), fma(n, splat(-0.693359375F), bounded));
  F32 series = splat(1 / 5040.0F);
  constexpr float kTerms[] = {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1, 1};
  SURI_UNROLL for (const float term : kTerms) series = fma(series, r, splat(term));
  return x < -64.0F ? F32{} : series * F32((U32(shifted) << 23) + 0x3F800000U);
}

SURI_INLINE F32 sigmoid(F32 x) { return 1.0F / (1.0F + exp(-x)); }
SURI_INLINE F32 silu(F32 x) { return x / (1.0F + exp(-x)); }

// max(x, 0) + log(1 + e) with e = exp(-|x|). That logarithm is 2 artanh z, for a z of at most 1/3.
SURI_INLINE F32 softplus(F32 x) {
  const F32 e = exp(F32(U32(x) | 0x80000000U));
  const F32 z = e / (2.0F + e);
  F32 series = splat(2 / 15.0F);
  constexpr float kTerms[] = {2 / 13.0F, 2 / 11.0F, 2 / 9.0F, 2 / 7.0F, 2 / 5.0F, 2 / 3.0F, 2};
  SURI_UNROLL for (const float term : kTerms) series = fma(series, z * z, splat(term));
  return fma(series, z, greater(x, F32{}));
}

// Near 0, where 1 - exp would cancel, from Lambert's continued fraction.
SURI_INLINE F32 tanh(F32 x) {
  const F32 square = x * x;
  const F32 near = x * fma(square + 105.0F, square, splat(945.0F)) /
                   fma(fma(square, splat(15.0F), splat(420.0F)), square, splat(945.0F));
  return square < 0.25F ? near : 1.0F - 2.0F / (1.0F + exp(x + x));
}

// (1 + tanh u) / 2 is sigmoid(2 u).
SURI_INLINE F32 gelu_tanh(F32 x) {
  return x / (1.0F + exp(x * fma(x * x, splat(-0.0713548163F), splat(-1.595769122F))));
}

// With formula 7.1.26 of Abramowitz and Stegun for erfc, which is good to 1.5e-7.
SURI_INLINE F32 gelu_erf(F32 x) {
  const F32 z = F32(U32(x) & 0x7FFFFFFF) * 0.7071067812F;
  const F32 t = 1.0F / fma(z, splat(0.3275911F), splat(1.0F));
  F32 series = splat(1.061405429F);
  constexpr float kTerms[] = {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F};
  SURI_UNROLL for (const float term : kTerms) series = fma(series, t, splat(term));
  const F32 tail = series * t * exp(-z * z) * 0.5F;
  return x * (x < 0.0F ? tail : 1.0F - tail);
}

}  // namespace suri::cpu::SURI_ISA
