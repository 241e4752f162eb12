// Ling and Ring 2.0: a few dense layers, then experts routed in groups beside a shared one.
#include "models/architecture.h"

namespace suri {
namespace {

Value bailingmoe2_layer(const Layer& layer, Value x) {
  x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .qk_norm = true});
  const Value normed = layer.rms_norm("ffn_norm", x);
  if (layer.index() < layer.settings().count_or_zero("leading_dense_block_count"))
    return x + gated_ffn(layer, normed, Activation::kSilu);
  x += routed_experts(layer, normed, {.gating = op::Route::Gating::kSigmoid, .normalise = false});
  return layer.has("ffn_up_shexp") ? x + shared_expert(layer, normed, Activation::kSilu) : x;
}

void bailingmoe2(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) x = bailingmoe2_layer(layer, x);
  model.logits(model.rms_norm("output_norm", x));
  if (const std::optional<Layer> layer = model.drafting_layer())
    model.draft_logits(layer->rms_norm("layer_output_norm", bailingmoe2_layer(*layer, draft_input(*layer))));
}

void import_bailingmoe2(Importer& hf) {
  hf.require("score_function", "sigmoid");
  hf.require("use_qk_norm", true);
  hf.require("use_rmsnorm", true);
  hf.require("norm_head", false);
  hf.require("norm_softmax", false);
  hf.require("norm_topk_prob", true);
  hf.require("use_sliding_window", false);
  const bool drafts = hf.has_any("layers.#.enorm.weight");
  if (!drafts) drop_drafting_layers(hf);

  import_decoder(hf, {.rope_base = 600000, .rotary_share = 0.5});
  hf.rename("word_embeddings", "token_embd");
  hf.rename("layers.#.attention.query_key_value", "blk.#.attn_qkv");
  hf.rename("layers.#.attention.query_layernorm", "blk.#.attn_q_norm");
  hf.rename("layers.#.attention.key_layernorm", "blk.#.attn_k_norm");
  hf.rename("layers.#.attention.dense", "blk.#.attn_output");

  import_experts(hf, "mlp", hf.count("num_experts"));
  hf.copy("leading_dense_block_count", "first_k_dense_replace", int64_t{1});
  hf.copy("expert_feed_forward_length", "moe_intermediate_size");
  hf.copy("expert_group_count", "n_group", int64_t{8});
  hf.copy("expert_group_used_count", "topk_group", int64_t{4});
  hf.copy("expert_weights_scale", "routed_scaling_factor");
  hf.set("expert_weights_norm", hf.count("num_experts_per_tok") > 1);
  hf.rename("layers.#.mlp.gate.expert_bias", "blk.#.exp_probs_b.bias");
  import_shared_expert(hf, "layers.#.mlp.shared_experts");
  if (drafts) import_drafting_layers(hf, hf.count("num_nextn_predict_layers"));
  hf.rename("layers.#.final_layernorm", "blk.#.layer_output_norm");
}

void export_bailingmoe2(Exporter& gguf) {
  gguf.set("expert_gating_func", int64_t{2});
  gguf.set("expert_shared_count", int64_t{1});  // here it multiplies the shared width
  gguf.set_if_missing("expert_weights_scale", 1.0);
  export_own_output(gguf);
}

}  // namespace

// Its model_type, bailing_moe, is also that of the first Ling.
extern const Architecture kBailingMoe2 = {
    "bailingmoe2", bailingmoe2, {"BailingMoeV2ForCausalLM"}, import_bailingmoe2, export_bailingmoe2};

}  // namespace suri
