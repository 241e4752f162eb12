#pragma once

#include <cstdint>

namespace suri {

// A number in [0, 1) that depends on nothing but the seed and the counter, so that a reply is the same
// however its tokens were scheduled. The mixing function is SplitMix64's.
inline double uniform_at(uint64_t seed, uint64_t counter) {
  const auto mix = [](uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  };
  constexpr uint64_t kStride = 0x9E3779B97F4A7C15;
  return static_cast<double>(mix(mix(seed + kStride) + counter * kStride) >> 11) * 0x1p-53;
}

}  // namespace suri
