// Gemma 4: two kinds of attention with heads of their own, and either an input for each layer or experts
// beside the dense layer.
#include <algorithm>
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

// The router sees the stream itself, under a gain of its own.
Value gemma4_experts(const Layer& layer, Value x, Activation function) {
  const Value gain = layer.constant("ffn_gate_inp.scale", x.width());
  const Value routing =
      route(layer, layer.plain_rms_norm(x) * gain * (1 / std::sqrt(static_cast<float>(x.width()))));
  return layer.rms_norm("post_ffw_norm_2",
                        run_experts(layer, layer.rms_norm("pre_ffw_norm_2", x), routing, {function}));
}

void gemma4(ModelBuilder& model) {
  const Activation function = ffn_activation(model, Activation::kGeluTanh);
  Value x = scaled_embedding(model);
  const LayerInputs inputs(model, x);
  SharingAttention attention(model, 6);
  for (const Layer& layer : model.layers()) {
    x += layer.rms_norm("post_attention_norm", attention(layer, layer.rms_norm("attn_norm", x)));
    Value change = gated_ffn(layer, layer.rms_norm("ffn_norm", x), function);
    if (has_experts(layer))
      change = layer.rms_norm("post_ffw_norm_1", change) + gemma4_experts(layer, x, function);
    x += layer.rms_norm("post_ffw_norm", change);
    if (!inputs.empty()) x += inputs.gated_by(layer, x, function);
    if (layer.has("layer_output_scale")) x = x * layer.floats("layer_output_scale.weight", 1)[0];
  }
  model.logits(model.rms_norm("output_norm", x),
               {.softcap = model.settings().number("final_logit_softcapping", 0)});
}

void import_gemma4(Importer& hf) {
  hf.unwrap_language_model();
  if (hf.config().get<std::string>("model_type", "").starts_with("gemma4_unified"))
    hf.assume(
        {{"hidden_size_per_layer_input", 0}, {"sliding_window", 1024}, {"max_position_embeddings", 262144}});
  hf.assume({{"head_dim", 256}, {"sliding_window", 512}, {"max_position_embeddings", 131072}});
  if (!hf.config().contains("rope_parameters.full_attention.rope_type"))
    hf.assume(
        {{"rope_parameters.rope_type", "proportional"}, {"rope_parameters.partial_rotary_factor", 0.25}});
  import_gemma(hf, 1e6);
  import_layer_inputs(hf);
  hf.set("feed_forward_length", int64_t{0});  // the last layers may be twice as wide
  hf.rename("layers.#.layer_scalar", "blk.#.layer_output_scale.weight");
  if (!hf.config().get("enable_moe_block", false)) return;
  hf.set("expert_count", hf.count("num_experts"));
  hf.set("expert_used_count", hf.count("top_k_experts"));
  hf.rename("layers.#.router.proj", "blk.#.ffn_gate_inp");
  hf.rename("layers.#.router.scale", "blk.#.ffn_gate_inp.scale");
  hf.rename("layers.#.router.per_expert_scale", "blk.#.ffn_down_exps.scale");
  hf.rename("layers.#.experts.gate_up_proj", "blk.#.ffn_gate_up_exps.weight");
  hf.rename("layers.#.experts.down_proj", "blk.#.ffn_down_exps.weight");
  hf.rename("layers.#.post_feedforward_layernorm_1", "blk.#.post_ffw_norm_1");
  hf.rename("layers.#.post_feedforward_layernorm_2", "blk.#.post_ffw_norm_2");
  hf.rename("layers.#.pre_feedforward_layernorm_2", "blk.#.pre_ffw_norm_2");
}

// A layer that shares a cache may have no keys of its own, and then has the heads of the last of its kind.
void export_gemma4_heads(Exporter& gguf) {
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  const auto* listed = std::get_if<std::vector<int64_t>>(gguf.find(kPattern));
  const int64_t period = listed == nullptr && gguf.find(kPattern) != nullptr ? gguf.count(kPattern) : 6;
  std::vector<int64_t> slides(gguf.layers());
  std::vector<int64_t> heads(gguf.layers());
  std::array<int64_t, 2> heads_of_kind{};
  for (int layer = 0; layer < gguf.layers(); ++layer) {
    slides[layer] = listed != nullptr ? (*listed)[layer] : period == 0 || (layer + 1) % period != 0;
    const int64_t size = gguf.tensor("blk.#.attn_q_norm.weight", layer)->columns();
    if (const Tensor* keys = gguf.tensor("blk.#.attn_k.weight", layer))
      heads_of_kind.at(slides[layer]) = keys->rows() / size;
    heads[layer] = heads_of_kind.at(slides[layer]);
    const std::string kind = slides[layer] != 0 ? "_swa" : "";
    gguf.set("attention.key_length" + kind, size);
    gguf.set("attention.value_length" + kind, size);
    gguf.set_if_missing("rope.dimension_count" + kind, size);
  }
  gguf.set(kPattern, std::move(slides));
  gguf.set("attention.head_count_kv", std::move(heads));
}

void export_gemma4(Exporter& gguf) {
  gguf.keeps_experts_fused = true;
  gguf.reads("attention.sliding_window");
  assume_activation(gguf, Activation::kGeluTanh);
  export_layer_inputs(gguf);
  export_gemma4_heads(gguf);
  if (gguf.tensor("rope_freqs.weight") != nullptr) return;
  // The pairs that stand still get a divisor that stops them.
  std::vector<float> divisors(gguf.count("rope.dimension_count") / 2, 1e30F);
  const auto share = static_cast<float>(std::min(gguf.number("rope.turning_share", 1), 1.0));
  std::fill_n(divisors.begin(), static_cast<int>(share * static_cast<float>(divisors.size())), 1.0F);
  gguf.add("rope_freqs.weight", tensor_from_floats({}, {std::ssize(divisors)}, divisors));
}

}  // namespace

extern const Architecture kGemma4 = {"gemma4",
                                     gemma4,
                                     {"gemma4", "gemma4_text", "gemma4_unified", "gemma4_unified_text"},
                                     import_gemma4,
                                     export_gemma4};

}  // namespace suri
