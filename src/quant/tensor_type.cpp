#include "quant/tensor_type.h"

#include <algorithm>

#include "base/error.h"
#include "quant/codecs.h"

namespace suri {
namespace {

TypeInfo describe(TensorType type, std::string_view name, int block_size, int block_bytes) {
  return {name, type, block_size, block_bytes, find_decoder(type) != nullptr, find_encoder(type) != nullptr};
}

std::span<const TypeInfo> all_types() {
  using enum TensorType;
  static const TypeInfo types[] = {
      describe(kF32, "F32", 1, 4),
      describe(kF16, "F16", 1, 2),
      describe(kQ4_0, "Q4_0", 32, 18),
      describe(kQ4_1, "Q4_1", 32, 20),
      describe(kQ5_0, "Q5_0", 32, 22),
      describe(kQ5_1, "Q5_1", 32, 24),
      describe(kQ8_0, "Q8_0", 32, 34),
      describe(kQ8_1, "Q8_1", 32, 36),
      describe(kQ2_K, "Q2_K", 256, 84),
      describe(kQ3_K, "Q3_K", 256, 110),
      describe(kQ4_K, "Q4_K", 256, 144),
      describe(kQ5_K, "Q5_K", 256, 176),
      describe(kQ6_K, "Q6_K", 256, 210),
      describe(kQ8_K, "Q8_K", 256, 292),
      describe(kIQ2_XXS, "IQ2_XXS", 256, 66),
      describe(kIQ2_XS, "IQ2_XS", 256, 74),
      describe(kIQ3_XXS, "IQ3_XXS", 256, 98),
      describe(kIQ1_S, "IQ1_S", 256, 50),
      describe(kIQ4_NL, "IQ4_NL", 32, 18),
      describe(kIQ3_S, "IQ3_S", 256, 110),
      describe(kIQ2_S, "IQ2_S", 256, 82),
      describe(kIQ4_XS, "IQ4_XS", 256, 136),
      describe(kI8, "I8", 1, 1),
      describe(kI16, "I16", 1, 2),
      describe(kI32, "I32", 1, 4),
      describe(kI64, "I64", 1, 8),
      describe(kF64, "F64", 1, 8),
      describe(kIQ1_M, "IQ1_M", 256, 56),
      describe(kBF16, "BF16", 1, 2),
      describe(kTQ1_0, "TQ1_0", 256, 54),
      describe(kTQ2_0, "TQ2_0", 256, 66),
      describe(kMXFP4, "MXFP4", 32, 17),
      describe(kNVFP4, "NVFP4", 64, 36),
      describe(kQ1_0, "Q1_0", 128, 18),
      describe(kBOOL, "BOOL", 1, 1),
      describe(kU8, "U8", 1, 1),
      describe(kU16, "U16", 1, 2),
      describe(kU32, "U32", 1, 4),
      describe(kU64, "U64", 1, 8),
      describe(kC64, "C64", 1, 8),
      describe(kF4, "F4", 2, 1),
      describe(kF6_E2M3, "F6_E2M3", 4, 3),
      describe(kF6_E3M2, "F6_E3M2", 4, 3),
      describe(kF8_E4M3, "F8_E4M3", 1, 1),
      describe(kF8_E4M3FNUZ, "F8_E4M3FNUZ", 1, 1),
      describe(kF8_E5M2, "F8_E5M2", 1, 1),
      describe(kF8_E5M2FNUZ, "F8_E5M2FNUZ", 1, 1),
      describe(kF8_E8M0, "F8_E8M0", 1, 1),
  };
  return types;
}

void require_whole_blocks(const TypeInfo& info, size_t values) {
  if (values % info.block_size == 0) return;
  throw ArgumentError("{} values do not fill {} blocks of {}", values, info.name, info.block_size);
}

}  // namespace

const TypeInfo& type_info(TensorType type) {
  for (const TypeInfo& info : all_types()) {
    if (info.type == type) return info;
  }
  throw ArgumentError("unknown tensor type id {}", static_cast<uint32_t>(type));
}

std::optional<TensorType> find_type(uint32_t gguf_id) {
  for (const TypeInfo& info : all_types()) {
    if (static_cast<uint32_t>(info.type) == gguf_id && info.type < TensorType::kBOOL) return info.type;
  }
  return std::nullopt;
}

std::optional<TensorType> find_type(std::string_view name) {
  const auto same_letter = [](char given, char upper) {
    return (given >= 'a' && given <= 'z' ? given - 'a' + 'A' : given) == upper;
  };
  for (const TypeInfo& info : all_types()) {
    if (std::ranges::equal(name, info.name, same_letter)) return info.type;
  }
  return std::nullopt;
}

void decode(TensorType type, const std::byte* blocks, std::span<float> values) {
  const TypeInfo& info = type_info(type);
  if (!info.can_decode) throw UnsupportedError("decoding type {} is not supported", info.name);
  require_whole_blocks(info, values.size());
  find_decoder(type)(blocks, values);
}

void encode(TensorType type, std::span<const float> values, std::byte* blocks,
            std::span<const float> importance) {
  const TypeInfo& info = type_info(type);
  if (!info.can_encode) throw UnsupportedError("encoding as type {} is not supported", info.name);
  require_whole_blocks(info, values.size());
  require_whole_blocks(info, importance.size());
  (type == TensorType::kQ4_0 && !importance.empty() ? find_level_encoder : find_encoder)(type)(
      values, importance, blocks);
}

}  // namespace suri
