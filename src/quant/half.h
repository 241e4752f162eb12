#pragma once

#include <bit>
#include <cstdint>

namespace suri {

inline constexpr uint16_t kHalfNan = 0x7E00;

// Selects by masks and not by branches, so that loops over it vectorise.
inline float half_to_float(uint16_t half) {
  constexpr uint32_t kRebias = 112U << 23;  // added twice, it fills the exponent of infinity and NaN
  const uint32_t sign = (half & 0x8000U) << 16;
  const int32_t magnitude = half & 0x7FFF;
  const uint32_t is_special = -static_cast<uint32_t>(magnitude >= 0x7C00);
  const uint32_t is_subnormal = -static_cast<uint32_t>(magnitude < 0x400);
  const uint32_t normal = (magnitude << 13) + kRebias + (kRebias & is_special);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

// Rounds to the nearest, ties to even, as the processors' own conversions do.
inline uint16_t float_to_half(float value) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  if (magnitude > 0x7F800000) return sign | 0x7E00;
  if (magnitude >= 0x47800000) return sign | 0x7C00;
  if (magnitude < 0x38800000) {
    // Adding 0.5 leaves a unit in the last place of 2^-24, which is the step of the subnormal halves.
    return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF);
  }
  return sign | (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

inline float bfloat_to_float(uint16_t bfloat) { return std::bit_cast<float>(uint32_t{bfloat} << 16); }

inline uint16_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return bits >> 16 | 0x40;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

}  // namespace suri
