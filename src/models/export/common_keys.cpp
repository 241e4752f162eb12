#include "models/export/common_keys.h"

#include <algorithm>
#include <cmath>

#include "formats/tensor_views.h"
#include "models/export/steps.h"

namespace suri {
namespace {

// One number where the layers agree, apart from those with 0.
void collapse_layer_counts(Exporter& gguf, std::string_view key) {
  const auto* each = std::get_if<std::vector<int64_t>>(gguf.find(key));
  if (each == nullptr || each->empty()) return;
  const int64_t most = std::ranges::max(*each);
  if (std::ranges::all_of(*each, [&](int64_t count) { return count == most || count == 0; }))
    gguf.set(key, most);
}

void export_dense_width(Exporter& gguf) {
  constexpr std::string_view kKey = "feed_forward_length";
  const MetaValue* stated = gguf.find(kKey);
  if (stated == nullptr || *stated == MetaValue(int64_t{0})) {
    gguf.set(kKey, row_lengths(gguf, "blk.#.ffn_down.weight"));
    collapse_layer_counts(gguf, kKey);
  }
}

void export_expert_sizes(Exporter& gguf) {
  const Tensor* down = gguf.tensor("blk.#.ffn_down_exps.weight");
  if (down == nullptr) return;
  gguf.set("expert_feed_forward_length", row_lengths(gguf, "blk.#.ffn_down_exps.weight"));
  for (const char* key : {"expert_feed_forward_length", "expert_used_count"})
    collapse_layer_counts(gguf, key);
  gguf.set_if_missing("leading_dense_block_count", leading_dense_layers(gguf));
  if (const Tensor* shared = gguf.tensor("blk.#.ffn_down_shexp.weight")) {
    gguf.set("expert_shared_feed_forward_length", shared->columns());
    gguf.set_if_missing("expert_shared_count", std::max<int64_t>(shared->columns() / down->columns(), 1));
  }
  if (gguf.count("expert_group_used_count") >= gguf.count("expert_group_count")) {  // which is no choice
    gguf.erase("expert_group_count");
    gguf.erase("expert_group_used_count");
  }
}

// llama.cpp has no key for YaRN's whole magnitude, only one that multiplies the usual.
void export_yarn_magnitude(Exporter& gguf) {
  constexpr std::string_view kWhole = "rope.scaling.yarn_attn_factor";
  if (gguf.number(kWhole) == 0 || gguf.number("rope.scaling.yarn_log_multiplier") != 0) return;
  const double usual = 1 + 0.1 * std::log(std::max(gguf.number("rope.scaling.factor"), 1.0));
  gguf.set("rope.scaling.attn_factor", gguf.number(kWhole) / usual);
  gguf.erase(kWhole);
}

void export_rope_keys(Exporter& gguf) {
  export_yarn_magnitude(gguf);
  if (gguf.find("rope.scaling.factor") != nullptr)
    gguf.set_if_missing("rope.scaling.type", std::string("linear"));
  if (const auto* axes = std::get_if<std::vector<int64_t>>(gguf.find("rope.dimension_sections"))) {
    std::vector<int64_t> four = *axes;
    four.resize(4);
    gguf.set("rope.dimension_sections", std::move(four));
  }
}

}  // namespace

void export_common_keys(Exporter& gguf) {
  gguf.set("vocab_size", gguf.tensor("token_embd.weight")->rows());
  gguf.set_if_missing("attention.head_count", int64_t{0});
  if (const Tensor* segments = gguf.tensor("token_types.weight"))
    gguf.metadata().set("tokenizer.ggml.token_type_count", segments->rows());
  // Of suri's own keys, only those stay that say more than their absence does.
  const MetaValue* tied = gguf.find("tied_output");
  if (gguf.tensor("output.weight") != nullptr || (tied != nullptr && *tied == MetaValue(true)))
    gguf.erase("tied_output");
  export_dense_width(gguf);
  export_expert_sizes(gguf);
  if (!gguf.keeps_experts_fused) split_fused_experts(gguf);
  export_rope_keys(gguf);
}

}  // namespace suri
