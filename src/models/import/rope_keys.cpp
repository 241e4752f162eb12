#include "models/import/rope_keys.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "formats/tensor_views.h"

namespace suri {
namespace {

class RopeConfig {
 public:
  explicit RopeConfig(const Metadata& config) : config_(config) {}

  // Where the config has this parameter; the last place tried if it has none.
  std::string key(std::string_view name) const {
    for (const char* prefix : {"rope_scaling.", "rope_parameters.full_attention.", "rope_parameters."}) {
      if (std::string nested = prefix + std::string(name); config_.contains(nested)) return nested;
    }
    return std::string(name);
  }

  double number(std::string_view name) const { return config_.get<double>(key(name)); }
  double number(std::string_view name, double fallback) const { return config_.get(key(name), fallback); }

 private:
  const Metadata& config_;
};

// Slow pairs are slowed by the whole factor and fast ones not at all, with a blend between.
Tensor llama3_divisors(const RopeConfig& rope, double base, int64_t pairs) {
  const double factor = rope.number("factor");
  const double low = rope.number("low_freq_factor");
  const double high = rope.number("high_freq_factor");
  const double context = rope.number("original_max_position_embeddings");
  std::vector<float> divisors(pairs);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const double frequency = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
    const double turns = context * frequency / (2 * std::numbers::pi);
    const double unscaled = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
    divisors[pair] = static_cast<float>(1 / (unscaled + (1 - unscaled) / factor));
  }
  return tensor_from_floats("rope_freqs.weight", {pairs}, divisors);
}

void import_yarn(Importer& hf, const RopeConfig& rope) {
  const auto context = hf.config().get<double>("max_position_embeddings");
  const double original = rope.number("original_max_position_embeddings", context);
  const double factor = rope.number("factor", context / original);
  hf.set("rope.scaling.type", "yarn");
  hf.set("rope.scaling.factor", factor);
  hf.set("rope.scaling.original_context_length", original);
  // Model cards tell users to add the scaling and leave max_position_embeddings as it was.
  hf.set("context_length", std::max(context, std::floor(original * factor)));
  hf.copy("rope.scaling.yarn_beta_fast", rope.key("beta_fast"));
  hf.copy("rope.scaling.yarn_beta_slow", rope.key("beta_slow"));
  hf.copy("rope.scaling.yarn_truncate", rope.key("truncate"));
  const double numerator = rope.number("mscale", 0);
  const double denominator = rope.number("mscale_all_dim", 0);
  if (numerator != 0 && denominator != 0) {
    const double growth = 0.1 * std::log(std::max(factor, 1.0));
    hf.set("rope.scaling.yarn_attn_factor", (1 + numerator * growth) / (1 + denominator * growth));
  }
  hf.copy("rope.scaling.yarn_attn_factor", rope.key("attention_factor"));
}

void import_long_rope(Importer& hf, const RopeConfig& rope) {
  const auto context = hf.config().get<double>("max_position_embeddings");
  const double original = hf.config().get("original_max_position_embeddings",
                                          rope.number("original_max_position_embeddings", context));
  const double factor = std::max(rope.number("factor", context / original), 1.0);
  hf.set("rope.scaling.original_context_length", original);
  hf.set("rope.scaling.attn_factor",
         rope.number("attention_factor", std::sqrt(1 + std::log(factor) / std::log(original))));
  for (const std::string kind : {"long", "short"}) {
    const MetaValue* list = hf.config().find_value(rope.key(kind + "_factor"));
    std::vector<float> factors;
    if (const auto* whole = std::get_if<std::vector<int64_t>>(list))
      factors.assign(whole->begin(), whole->end());
    if (const auto* reals = std::get_if<std::vector<double>>(list))
      factors.assign(reals->begin(), reals->end());
    if (factors.empty()) hf.refuse(rope.key(kind + "_factor"));
    hf.add(tensor_from_floats("rope_factors_" + kind + ".weight", {std::ssize(factors)}, factors));
  }
}

Tensor interleave_halves(const Tensor& tensor, int64_t head_size) {
  const Tensor rows = tensor.shape.size() == 1 ? reshape(tensor, {1, tensor.columns()}) : tensor;
  if (head_size % 2 != 0 || rows.rows() % head_size != 0) return tensor;  // refused later, by its shape
  const auto source_row = [head_size](int64_t row) {
    return row - row % head_size + row % head_size / 2 + row % 2 * (head_size / 2);
  };
  return reshape(select_rows(rows, rows.rows(), source_row), tensor.shape);
}

}  // namespace

void import_rope(Importer& hf, int64_t head_size, const DecoderDefaults& defaults) {
  const RopeConfig rope(hf.config());
  const double base = rope.number("rope_theta", defaults.rope_base);
  const double share = rope.number("partial_rotary_factor", defaults.rotary_share);
  const std::string type_key = rope.key(hf.config().contains(rope.key("rope_type")) ? "rope_type" : "type");
  const auto type = hf.config().get<std::string>(type_key, "default");
  hf.set("rope.freq_base", base);
  if (type ==
      "proportional") {  // the frequencies are those of the whole head, but the slow pairs stand still
    hf.set("rope.turning_share", share);
    return hf.copy("rope.scaling.factor", rope.key("factor"));
  }
  // Only the architectures that rotate a part of each head by default read this key in transformers.
  if (!(share > 0 && share <= 1) || (defaults.rotary_share == 1 && !defaults.may_rotate_part && share != 1))
    hf.refuse(rope.key("partial_rotary_factor"));
  const auto rotated = static_cast<int64_t>(static_cast<double>(head_size) * share);
  hf.set("rope.dimension_count", rotated);

  if (type == "linear") {
    hf.set("rope.scaling.factor", rope.number("factor"));
  } else if (type == "llama3") {
    hf.add(llama3_divisors(rope, base, rotated / 2));
  } else if (type == "yarn") {
    import_yarn(hf, rope);
  } else if (type == "longrope" || type == "su") {
    import_long_rope(hf, rope);
  } else if (type == "dynamic" && rope.number("alpha", 0) > 0) {  // Hunyuan's, which is only a larger base
    hf.set("rope.freq_base", base * std::pow(rope.number("alpha"), static_cast<double>(rotated) /
                                                                       static_cast<double>(rotated - 2)));
  } else if (type != "default" && type != "mrope") {
    hf.refuse(type_key);
  }
}

void assume_rope(Importer& hf, const std::string& type,
                 std::initializer_list<std::pair<std::string_view, MetaValue>> parameters) {
  const RopeConfig rope(hf.config());
  for (const char* name : {"rope_type", "type"}) {
    if (rope.key(name) != name) return;
  }
  if (hf.config().contains("rope_parameters.rope_theta")) return;
  hf.assume({{"rope_scaling.rope_type", type}});
  for (const auto& [name, value] : parameters) hf.assume({{fmt::format("rope_scaling.{}", name), value}});
}

double rope_parameter(const Importer& hf, std::string_view name, double fallback) {
  return RopeConfig(hf.config()).number(name, fallback);
}

void import_rope_sections(Importer& hf, std::vector<int64_t> usual, bool interleaved) {
  const RopeConfig rope(hf.config());
  hf.require(rope.key("mrope_interleaved"), interleaved);
  hf.copy("rope.dimension_sections", rope.key("mrope_section"), std::move(usual));
}

void import_paired_rope(Importer& hf) {
  const int64_t head_size = imported_head_size(hf);

  for (const char* name :
       {"blk.#.attn_q.weight", "blk.#.attn_q.bias", "blk.#.attn_k.weight", "blk.#.attn_k.bias"}) {
    hf.change(name, [&](const Tensor& tensor) { return interleave_halves(tensor, head_size); });
  }
}

}  // namespace suri
