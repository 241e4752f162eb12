#include "tools/key_types.h"

#include <algorithm>
#include <cmath>

namespace suri {
namespace {

enum class KeySection { kGeneral, kArchitecture, kTokenizer };

KeySection section_of_key(std::string_view key) {
  if (key.starts_with("general.")) return KeySection::kGeneral;
  return key.starts_with("tokenizer.") ? KeySection::kTokenizer : KeySection::kArchitecture;
}

bool key_ends_in(std::string_view key, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return key.ends_with(end); });
}

bool key_holds_real(std::string_view key) {
  if (key.ends_with(".projector.scale_factor")) return false;  // a count of patches
  return key.starts_with("general.sampling.") ||
         key_ends_in(key,
                     {"epsilon", "scale", "softcapping", "freq_base", "freq_base_swa", "factor", "beta_fast",
                      "beta_slow", "multiplier", "turning_share", "time_step_min", "time_step_max"});
}

void set_in_gguf_type(GgufKeys& keys, const Metadata& metadata, const std::string& key,
                      const MetaValue& value) {
  const auto* real = std::get_if<double>(&value);
  const bool are_integers = std::holds_alternative<std::vector<int64_t>>(value);
  if (key_ends_in(key, {"sampling.top_k", "sampling.penalty_last_n", "sampling.mirostat"})) {
    keys.set(key, metadata.get<int64_t>(key), GgufType::kI32);
  } else if (key_holds_real(key)) {
    keys.set(key, std::holds_alternative<int64_t>(value) ? metadata.get<double>(key) : value);
  } else if (real != nullptr && *real == std::trunc(*real) &&
             section_of_key(key) == KeySection::kArchitecture) {
    keys.set(key, metadata.get<int64_t>(key));
  } else if (are_integers && key_ends_in(key, {".sliding_window_pattern", ".is_deepstack_layers"})) {
    keys.set(key, value, GgufType::kBool);
  } else if (are_integers && key.ends_with(".precompiled_charsmap")) {
    keys.set(key, value, GgufType::kU8);
  } else {
    keys.set(key, value);
  }
}

}  // namespace

GgufKeys with_gguf_types(const Metadata& metadata) {
  GgufKeys keys;
  for (const KeySection section : {KeySection::kGeneral, KeySection::kArchitecture, KeySection::kTokenizer}) {
    for (const auto& [key, value] : metadata.entries()) {
      if (section_of_key(key) == section) set_in_gguf_type(keys, metadata, key, value);
    }
  }
  return keys;
}

}  // namespace suri
