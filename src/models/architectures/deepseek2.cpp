// DeepSeek V2, V3 and R1, Kimi K2 and GLM-4.7-Flash: latent attention, then experts beside shared ones.
#include "models/architecture.h"

namespace suri {
namespace {

void deepseek2(ModelBuilder& model) {
  const RopeStyle style =
      model.settings().flag("rope.interleaved", true) ? RopeStyle::kPairs : RopeStyle::kHalves;
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += latent_attention(layer, layer.rms_norm("attn_norm", x), style);
    // Some files do not name the gating. All models with a bias for the choice have a sigmoid.
    ExpertsOptions experts{.normalise = false};
    if (layer.has_tensor("exp_probs_b.bias")) experts.gating = op::Route::Gating::kSigmoid;
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x), experts);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_deepseek2(Importer& hf) {
  const bool is_v2 = hf.config().get<std::string>("model_type", "") == "deepseek_v2";
  hf.assume({{"qk_nope_head_dim", 128},
             {"qk_rope_head_dim", 64},
             {"kv_lora_rank", 512},
             {"scoring_func", is_v2 ? "softmax" : "sigmoid"}});
  hf.also_known_as("head_dim", "qk_rope_head_dim");
  drop_drafting_layers(hf);
  import_decoder(hf);
  hf.set("rope.dimension_count", hf.count("qk_rope_head_dim"));
  hf.copy("rope.interleaved", "rope_interleave");
  import_latent_attention(hf);
  import_deepseek_experts(hf, "mlp", !is_v2);
  const auto method = hf.config().get<std::string>("topk_method", is_v2 ? "greedy" : "noaux_tc");
  if (method == "greedy") {
    hf.set("expert_group_count", int64_t{1});
  } else {
    hf.require("topk_method", is_v2 ? "group_limited_greedy" : "noaux_tc");
  }
  if (is_v2) hf.require("norm_topk_prob", false);
}

// Puts each pair side by side, in the last `rotated` of every `stride` rows.
void pair_rotated_rows(Exporter& gguf, const std::string& name, int64_t stride, int64_t rotated) {
  const auto source_row = [=](int64_t row) {
    const int64_t place = row % stride - (stride - rotated);
    return place < 0 ? row : row - place + place / 2 + place % 2 * (rotated / 2);
  };
  for (const char* suffix : {".weight", ".bias"})
    gguf.change(name + suffix, [&](const Tensor& tensor) { return reorder_rows(tensor, source_row); });
}

// Files have the keys' and the values' matrices apart, by head, and rotate pairs.
void lay_out_deepseek2(Exporter& gguf) {
  const int64_t rotated = gguf.count("rope.dimension_count");
  const int64_t key_size =
      gguf.count(gguf.find("attention.key_length_mla") ? "attention.key_length_mla" : "attention.key_length");
  const int64_t plain = key_size - rotated;
  if (const Tensor* first = gguf.tensor("blk.#.attn_kv_b.weight");
      first && !gguf.tensor("blk.#.attn_k_b.weight")) {
    const int64_t stride = first->rows() / gguf.count("attention.head_count");
    if (stride <= plain) throw FormatError("tensor {} has only {} rows", quote(first->name), first->rows());
    gguf.derive("blk.#.attn_kv_b.weight", "blk.#.attn_k_b.weight",
                [&](const Tensor& both) { return transpose(part_of_each_group(both, stride, 0, plain)); });
    gguf.derive("blk.#.attn_kv_b.weight", "blk.#.attn_v_b.weight",
                [&](const Tensor& both) { return part_of_each_group(both, stride, plain, stride - plain); });
    gguf.remove("blk.#.attn_kv_b.weight");
  }
  if (const MetaValue* paired = gguf.find("rope.interleaved"); paired && *paired == MetaValue(false)) {
    for (const char* name : {"blk.#.attn_q", "blk.#.attn_q_b"})
      pair_rotated_rows(gguf, name, key_size, rotated);
    pair_rotated_rows(gguf, "blk.#.attn_kv_a_mqa", gguf.count("attention.kv_lora_rank") + rotated, rotated);
    gguf.set("rope.paired_from_halves", true);  // which a PEFT adapter for the folder must follow
  }
  gguf.erase("rope.interleaved");
}

// The file describes the cache, which has one head of the latent and the rotated values.
void export_deepseek2(Exporter& gguf) {
  const int64_t rank = gguf.count("attention.kv_lora_rank");
  const int64_t rotated = gguf.count("rope.dimension_count");
  const int64_t plain = gguf.count("attention.key_length") - rotated;
  const int64_t values = export_latent_sizes(gguf);
  gguf.set("attention.head_count_kv", int64_t{1});
  gguf.set("attention.key_length", rank + rotated);
  gguf.set("attention.value_length", rank);
  gguf.set("attention.key_length_mla", plain + rotated);
  gguf.set("attention.value_length_mla", values);

  gguf.assumes("rope.scaling.yarn_attn_factor", 1.0);
  if (gguf.find("rope.scaling.type") != nullptr && gguf.number("rope.scaling.yarn_log_multiplier") == 0)
    gguf.cannot("follow YaRN without mscale_all_dim");
  if (gguf.count("expert_gating_func") == 1 &&
      gguf.count("expert_group_used_count") < gguf.count("expert_group_count"))
    gguf.cannot("choose groups of experts by their best one alone");
}

}  // namespace

extern const Architecture kDeepSeek2 = {
    "deepseek2",      deepseek2,        {"deepseek_v2", "deepseek_v3", "kimi_k2", "glm4_moe_lite"},
    import_deepseek2, export_deepseek2, lay_out_deepseek2};

}  // namespace suri
