#pragma once

#include <cstdint>

// What a model file may claim. Each limit is checked before anything is allocated for the claim.
namespace suri {

inline constexpr uint64_t kMaxGgufHeaderBytes = uint64_t{512} << 20;
inline constexpr uint64_t kMaxGgufKeys = 1 << 20;
inline constexpr uint64_t kMaxGgufArrayValues = 1 << 24;  // in all arrays of a header together
inline constexpr int kMaxGgufArrayDepth = 16;
inline constexpr uint64_t kMaxGgufTensors = 1 << 20;  // in one file

inline constexpr uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;  // the format's own limit
inline constexpr uint64_t kMaxConfigKeyBytes = uint64_t{64} << 20;   // of all dotted keys together

inline constexpr uint64_t kMaxTensorAxes = 16;
inline constexpr uint64_t kMaxTensorValues = uint64_t{1} << 48;  // so that no count of bytes overflows

}  // namespace suri
