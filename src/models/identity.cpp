#include "models/identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "models/quant_mix.h"

namespace suri {
namespace {

struct ExactText {
  std::string operator()(bool value) const { return value ? "1" : "0"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return "f" + std::to_string(std::bit_cast<uint64_t>(value)); }
  std::string operator()(const std::string& value) const {
    return std::to_string(value.size()) + ":" + value;
  }

  template <class T>
  std::string operator()(const std::vector<T>& values) const {
    std::string text;
    for (const T& value : values) text += (*this)(value) + ",";
    return text;
  }
};

bool is_only_a_label(std::string_view key) {
  constexpr std::string_view kStarts[] = {"general.",  "tokenizer.", "split.",
                                          "quantize.", "_",          "transformers_version"};
  const auto starts_key = [&](std::string_view start) { return key.starts_with(start); };
  return key != "general.architecture" &&
         (std::ranges::any_of(kStarts, starts_key) || key.ends_with(".pooling_type"));
}

}  // namespace

std::string describe_identity(const Checkpoint& checkpoint, const ModelOptions& options) {
  Metadata keys;
  for (const auto& [key, value] : checkpoint.metadata.entries()) {
    if (!is_only_a_label(key)) keys.set(key, value);
  }
  for (const std::string& assignment : options.overrides) keys.apply_override(assignment);
  const RopeOverrides& rope = options.rope;
  const auto add = [&](const char* key, const auto& value) {
    if (value) keys.set(key, static_cast<double>(*value));
  };
  if (rope.scaling) keys.set("--rope-scaling", *rope.scaling);
  add("--rope-freq-base", rope.base);
  add("--rope-scale", rope.factor);
  add("--yarn-orig-ctx", rope.original_context);
  add("--yarn-ext-factor", rope.yarn_extrapolation);
  add("--yarn-attn-factor", rope.yarn_attention);
  add("--yarn-beta-fast", rope.yarn_beta_fast);
  add("--yarn-beta-slow", rope.yarn_beta_slow);
  if (options.quantize) keys.set("--quant", std::string(QuantMix(*options.quantize, {}).name()));

  // Only a scaling of the positions can make the context length count.
  const auto scales = [](const auto& entry) {
    return entry.first.find("scaling") != std::string::npos || entry.first.starts_with("--yarn");
  };
  const bool length_counts = std::ranges::any_of(keys.entries(), scales);
  std::string text;
  for (const auto& [key, value] : keys.entries()) {
    if (is_only_a_label(key) || (key.ends_with(".context_length") && !length_counts)) continue;
    text += key + "=" + std::visit(ExactText{}, value) + "\n";
  }
  return text;
}

uint64_t sample_identity(std::string text, std::span<const Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    text += fmt::format("{} {} {}\n", tensor.name, type_info(tensor.type).name, to_string(tensor.shape));
    if (tensor.bytes() == 0) continue;
    std::string row(tensor.row_bytes(), '\0');
    for (const int64_t index : {int64_t{0}, tensor.rows() / 2, tensor.rows() - 1}) {
      tensor.source->read(index, std::as_writable_bytes(std::span(row)));
      text += std::to_string(hash_bytes(row.data(), row.size()));
    }
  }
  return hash_bytes(text.data(), text.size());
}

}  // namespace suri
