#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace suri {

// The values are GGUF's. A file may hold any type that `find_type` knows; these are the ones that run.
enum class TensorType : uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ4_1 = 3,
  kQ8_0 = 8,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kBF16 = 30,
};

struct TypeInfo {
  TensorType type;
  std::string_view name;  // "Q4_K"
  int block_size;         // values in a block; a row is a whole number of blocks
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
void encode(TensorType type, std::span<const float> values, std::byte* blocks);

}  // namespace suri
