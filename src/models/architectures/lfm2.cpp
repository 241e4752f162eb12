// LFM2: short gated convolutions among layers of attention, then a dense layer or experts.
#include "models/architecture.h"

namespace suri {
namespace {

Value short_convolution(const Layer& layer, Value x) {
  const std::vector<Value> parts =
      layer.split_linear("shortconv.in_proj", x, {x.width(), x.width(), x.width()});
  const Value mixed = causal_convolution(layer, "shortconv.conv", parts[0] * parts[2],
                                         layer.count("shortconv.l_cache"), Activation::kIdentity);
  return layer.linear("shortconv.out_proj", parts[1] * mixed, x.width());
}

void lfm2(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    const Value normed = layer.rms_norm("attn_norm", x);
    x += layer.has("shortconv.conv")
             ? short_convolution(layer, normed)
             : attention(layer, normed, {.rope = RopeStyle::kHalves, .qk_norm = true});
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x), {.gating = op::Route::Gating::kSigmoid});
  }
  model.logits(model.rms_norm("token_embd_norm", x));
}

void import_lfm2(Importer& hf) {
  hf.also_known_as("tie_word_embeddings", "tie_embedding");
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 1e6, .tied = true});
  hf.copy("attention.layer_norm_rms_epsilon", "norm_eps");
  hf.set("feed_forward_length", int64_t{0});  // the config's is before rounding
  hf.set("shortconv.l_cache", hf.count("conv_L_cache", 3));
  hf.rename("embedding_norm", "token_embd_norm");
  hf.rename("layers.#.operator_norm", "blk.#.attn_norm");
  hf.rename("layers.#.ffn_norm", "blk.#.ffn_norm");
  hf.rename("layers.#.self_attn.q_layernorm", "blk.#.attn_q_norm");
  hf.rename("layers.#.self_attn.k_layernorm", "blk.#.attn_k_norm");
  hf.rename("layers.#.self_attn.out_proj", "blk.#.attn_output");
  hf.rename("layers.#.feed_forward.w1", "blk.#.ffn_gate");
  hf.rename("layers.#.feed_forward.w3", "blk.#.ffn_up");
  hf.rename("layers.#.feed_forward.w2", "blk.#.ffn_down");
  for (const std::string part : {"in_proj", "conv", "out_proj"})
    hf.rename("layers.#.conv." + part, "blk.#.shortconv." + part);
  hf.change("blk.#.shortconv.conv.weight", [](const Tensor& taps) {
    return reshape(taps, {taps.columns(), taps.rows()});
  });
}

void import_lfm2moe(Importer& hf) {
  import_lfm2(hf);
  import_experts(hf, "feed_forward", hf.count("num_experts"), {"w1", "w3", "w2"});
  hf.rename("layers.#.feed_forward.expert_bias", "blk.#.exp_probs_b.bias");
  hf.copy("expert_weights_norm", "norm_topk_prob");
  hf.copy("expert_weights_scale", "routed_scaling_factor");
}

void export_lfm2(Exporter& gguf) {
  export_heads_by_layer(gguf);
  gguf.lacks({"blk.#.shortconv.conv.bias"});
}

void export_lfm2moe(Exporter& gguf) {
  export_lfm2(gguf);
  gguf.set("expert_gating_func", int64_t{2});
  gguf.assumes("expert_weights_norm", true);
  gguf.assumes("expert_weights_scale", 1.0);
}

}  // namespace

extern const Architecture kLfm2 = {"lfm2", lfm2, {"lfm2"}, import_lfm2, export_lfm2};
extern const Architecture kLfm2Moe = {"lfm2moe", lfm2, {"lfm2_moe"}, import_lfm2moe, export_lfm2moe};

}  // namespace suri
