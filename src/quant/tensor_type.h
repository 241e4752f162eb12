#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace suri {

// Every type that a file may hold, under GGUF's id. `TypeInfo::can_decode` tells which of them run.
enum class TensorType : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ4_1 = 3,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ8_0 = 8,
  kQ8_1 = 9,
  kQ2_K = 10,
  kQ3_K = 11,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kQ8_K = 15,
  kIQ2_XXS = 16,
  kIQ2_XS = 17,
  kIQ3_XXS = 18,
  kIQ1_S = 19,
  kIQ4_NL = 20,
  kIQ3_S = 21,
  kIQ2_S = 22,
  kIQ4_XS = 23,
  kI8 = 24,
  kI16 = 25,
  kI32 = 26,
  kI64 = 27,
  kF64 = 28,
  kIQ1_M = 29,
  kBF16 = 30,
  kTQ1_0 = 34,
  kTQ2_0 = 35,
  kMXFP4 = 39,
  kNVFP4 = 40,
  kQ1_0 = 41,

  // Only in safetensors files. These ids are ours.
  kBOOL = 1000,
  kU8,
  kU16,
  kU32,
  kU64,
  kC64,
  kF4,
  kF6_E2M3,
  kF6_E3M2,
  kF8_E4M3,
  kF8_E4M3FNUZ,
  kF8_E5M2,
  kF8_E5M2FNUZ,
  kF8_E8M0,
};

struct TypeInfo {
  std::string_view name;  // "Q4_K"
  TensorType type;
  int block_size;  // values in a block; a row is a whole number of blocks
  int block_bytes;
  bool can_decode;
  bool can_encode;
};

const TypeInfo& type_info(TensorType type);
std::optional<TensorType> find_type(uint32_t gguf_id);
std::optional<TensorType> find_type(std::string_view name);  // in any case

inline size_t row_bytes(TensorType type, int64_t values) {
  const TypeInfo& info = type_info(type);
  return static_cast<size_t>(values / info.block_size) * info.block_bytes;
}

// Both take whole blocks, at any alignment, and throw UnsupportedError for a type that lacks the ability.
void decode(TensorType type, const std::byte* blocks, std::span<float> values);
// Searches for the blocks with the least squared error, weighed by `importance`: a number for each column of
// the rows that `values` holds. Without it all count alike, and Q4_0 is rounded plainly, as Q8_0 always is.
// A block with a value that is not finite, or is too large for its scale, decodes as such.
void encode(TensorType type, std::span<const float> values, std::byte* blocks,
            std::span<const float> importance = {});

}  // namespace suri
