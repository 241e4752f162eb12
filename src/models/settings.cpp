#include "models/settings.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/error.h"
#include "graph/op_width.h"

namespace suri {
namespace {

struct ArithmeticKey {
  std::string_view key;
  double neutral;  // the value with which it changes nothing
};

constexpr ArithmeticKey kArithmeticKeys[] = {
    {"attention.causal", 1},
    {"attention.clamp_kqv", 0},
    {"attention.max_alibi_bias", 0},
    {"attention.scale", 0},
    {"attention.sliding_window", 0},
    {"attention.temperature_scale", 0},
    {"attn_logit_softcapping", 0},
    {"embedding_scale", 1},
    {"expert_count", 0},
    {"final_logit_softcapping", 0},
    {"logit_scale", 1},
    {"residual_scale", 1},
    {"rope.dimension_sections", 0},
    {"rope.scaling.alpha", 0},
    {"rope.scaling.yarn_log_multiplier", 0},
    {"use_parallel_residual", 0},
};

bool is_neutral(const MetaValue& value, double neutral) {
  const auto compare = [&]<class T>(const T& held) {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(held) == neutral;
    return false;
  };
  return std::visit(compare, value);
}

}  // namespace

std::string Settings::full_key(std::string_view key) const {
  return fmt::format("{}.{}", architecture_, key);
}

std::string Settings::note(std::string_view key) const {
  read_.emplace(key);
  return full_key(key);
}

const std::vector<int64_t>* Settings::integers(std::string_view key) const {
  return std::get_if<std::vector<int64_t>>(metadata_.find_value(note(key)));
}

std::optional<int> Settings::whole_number(std::string_view key, std::optional<int> layer, int least) const {
  std::optional<int64_t> value;
  if (const std::vector<int64_t>* each = integers(key); each != nullptr && layer) {
    if (*layer >= std::ssize(*each)) {
      throw FormatError("{} has {} values, but there is a layer {}", full_key(key), each->size(), *layer);
    }
    value = (*each)[*layer];
  } else {
    value = find<int64_t>(key);
  }
  if (!value) return std::nullopt;
  if (*value < least || *value > kMaxWidth) {
    throw FormatError("{} is {}, but must be between {} and {}", full_key(key), *value, least, kMaxWidth);
  }
  return static_cast<int>(*value);
}

int Settings::count(std::string_view key, std::optional<int> fallback, std::optional<int> layer) const {
  if (const std::optional<int> value = whole_number(key, layer, 1)) return *value;
  if (!fallback || *fallback < 1) throw FormatError("the key {} is missing", full_key(key));
  return *fallback;
}

int Settings::count_or_zero(std::string_view key, std::optional<int> layer) const {
  return whole_number(key, layer, 0).value_or(0);
}

float Settings::number(std::string_view key, std::optional<float> fallback) const {
  std::optional<float> value = find<float>(key);
  if (!value) value = fallback;
  if (!value) throw FormatError("the key {} is missing", full_key(key));
  if (!std::isfinite(*value) || *value < 0) {
    throw FormatError("{} is {}, but must be a number that is not negative", full_key(key), *value);
  }
  return *value;
}

std::optional<double> Settings::layer_value(const std::string& whole_key, int layer) const {
  const auto* each = std::get_if<std::vector<double>>(metadata_.find_value(whole_key));
  if (each == nullptr) return metadata_.find<double>(whole_key);
  if (layer >= std::ssize(*each))
    throw FormatError("{} has {} values, but there is a layer {}", whole_key, each->size(), layer);
  return (*each)[layer];
}

void Settings::refuse_idle_override(std::string_view assignment) const {
  const std::string_view key = assignment.substr(0, assignment.find('='));
  const std::string prefix = full_key("");
  if (key.starts_with("general.") || key.starts_with("tokenizer.")) return;
  if (key.starts_with(prefix) && read_.contains(key.substr(prefix.size()))) return;
  throw ArgumentError("overriding {} would change nothing: this {} model does not read that key", quote(key),
                      architecture_);
}

void Settings::refuse_unread() const {
  for (const auto& [key, neutral] : kArithmeticKeys) {
    const MetaValue* value = metadata_.find_value(full_key(key));
    if (value != nullptr && !read_.contains(key) && !is_neutral(*value, neutral)) {
      throw UnsupportedError("{} changes the arithmetic and is not implemented for this architecture",
                             full_key(key));
    }
  }
}

}  // namespace suri
