#include "tools/key_types.h"

#include <algorithm>

namespace suri {
namespace {

bool key_ends_in(std::string_view key, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return key.ends_with(end); });
}

void set_in_gguf_type(GgufKeys& keys, const Metadata& metadata, const std::string& key,
                      const MetaValue& value) {
  const bool is_integer = std::holds_alternative<int64_t>(value);
  const bool are_integers = std::holds_alternative<std::vector<int64_t>>(value);
  if (key_ends_in(key, {"sampling.top_k", "sampling.penalty_last_n", "sampling.mirostat"})) {
    keys.set(key, metadata.get<int64_t>(key), GgufType::kI32);
  } else if (is_integer && (key.starts_with("general.sampling.") ||
                            key_ends_in(key, {"epsilon", "scale", "softcapping", "freq_base", "freq_base_swa",
                                              "factor", "beta_fast", "beta_slow", "multiplier"}))) {
    keys.set(key, value, GgufType::kF32);
  } else if (std::holds_alternative<double>(value) &&
             key_ends_in(key, {"_length", "_count", "sliding_window"})) {
    keys.set(key, metadata.get<int64_t>(key));
  } else if (are_integers && key.ends_with(".sliding_window_pattern")) {
    keys.set(key, value, GgufType::kBool);
  } else if (are_integers && key.ends_with(".precompiled_charsmap")) {
    keys.set(key, value, GgufType::kU8);
  } else {
    keys.set(key, value);
  }
}

int key_section(std::string_view key) {
  return key.starts_with("general.") ? 0 : key.starts_with("tokenizer.") ? 2 : 1;
}

}  // namespace

GgufKeys with_gguf_types(const Metadata& metadata) {
  GgufKeys keys;
  for (int section = 0; section < 3; ++section) {
    for (const auto& [key, value] : metadata.entries()) {
      if (key_section(key) == section) set_in_gguf_type(keys, metadata, key, value);
    }
  }
  return keys;
}

}  // namespace suri
