// Gemma 3: five window layers to each full one, with norms before and after every block.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

// GGUF does not state the scale of the scores. Only the 27B model departs from its head size, 128, for its
// width over its heads, 168. It is known by its depth or by its width.
std::optional<float> gemma3_score_scale(const Settings& settings) {
  const int width = settings.count("embedding_length");
  if (settings.count("block_count") != 62 && width != 5376) return std::nullopt;
  return std::sqrt(static_cast<float>(settings.count("attention.head_count")) / static_cast<float>(width));
}

void gemma3(ModelBuilder& model) {
  const AttentionOptions options{.rope = RopeStyle::kHalves,
                                 .qk_norm = true,
                                 .scale = gemma3_score_scale(model.settings()),
                                 .window = {.full_every = 6, .own_rope = true}};
  const Activation function = ffn_activation(model, Activation::kGeluTanh);
  Value x = model.embed("token_embd");
  x = x * std::sqrt(static_cast<float>(x.width()));
  for (const Layer& layer : model.layers()) {
    x += layer.rms_norm("post_attention_norm", attention(layer, layer.rms_norm("attn_norm", x), options));
    x += layer.rms_norm("post_ffw_norm", gated_ffn(layer, layer.rms_norm("ffn_norm", x), function));
  }
  model.logits(model.rms_norm("output_norm", x),
               {.softcap = model.settings().number("final_logit_softcapping", 0)});
}

void import_gemma3(Importer& hf) {
  hf.unwrap_language_model();
  hf.drop("vision_tower.");
  hf.drop("multi_modal_projector.");
  hf.assume({{"hidden_size", 2304},
             {"intermediate_size", 9216},
             {"num_hidden_layers", 26},
             {"num_attention_heads", 8},
             {"num_key_value_heads", 4},
             {"head_dim", 256},
             {"max_position_embeddings", 131072},
             {"query_pre_attn_scalar", 256},
             {"sliding_window", 4096}});
  hf.require("use_bidirectional_attention", false);
  hf.require("rope_parameters.sliding_attention.rope_type", "default");
  // transformers ignores this cap for Gemma 3 and other engines apply it, so its meaning is in doubt.
  if (hf.config().contains("attn_logit_softcapping")) hf.refuse("attn_logit_softcapping");

  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  hf.rename("layers.#.pre_feedforward_layernorm", "blk.#.ffn_norm");
  hf.rename("layers.#.post_feedforward_layernorm", "blk.#.post_ffw_norm");
  import_decoder(hf, {.rope_base = 1e6, .tied = true, .activation = "gelu_pytorch_tanh"});
  add_one_to_gains(hf, {"output_norm", "blk.#.attn_norm", "blk.#.attn_q_norm", "blk.#.attn_k_norm",
                        "blk.#.post_attention_norm", "blk.#.ffn_norm", "blk.#.post_ffw_norm"});
  import_activation(hf, "hidden_activation");
  const auto scalar = hf.config().get<double>("query_pre_attn_scalar");
  if (!(scalar > 0 && std::isfinite(scalar))) hf.refuse("query_pre_attn_scalar");
  hf.set("attention.scale", 1 / std::sqrt(scalar));
  hf.copy("final_logit_softcapping", "final_logit_softcapping");
  hf.set("attention.sliding_window", hf.count("sliding_window"));
  if (!import_sliding_layers(hf)) hf.copy("attention.sliding_window_pattern", "sliding_window_pattern");
  hf.copy("rope.freq_base_swa", "rope_local_base_freq");
  hf.copy("rope.freq_base_swa", "rope_parameters.sliding_attention.rope_theta");
}

}  // namespace

extern const Architecture kGemma3 = {"gemma3", gemma3, {"gemma3", "gemma3_text"}, import_gemma3};

}  // namespace suri
