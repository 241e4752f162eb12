#include "models/import/gemma.h"

#include <cmath>

#include "models/import/common.h"
#include "models/import/decoder.h"

namespace suri {

void import_gemma(Importer& hf, double rope_base) {
  if (const MetaValue* way = hf.config().find_value("use_bidirectional_attention");
      way != nullptr && *way != MetaValue(std::string("vision")))
    hf.require("use_bidirectional_attention", false);
  hf.require("rope_parameters.sliding_attention.rope_type", "default");
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  hf.rename("layers.#.pre_feedforward_layernorm", "blk.#.ffn_norm");
  hf.rename("layers.#.post_feedforward_layernorm", "blk.#.post_ffw_norm");
  import_decoder(hf, {.rope_base = rope_base, .tied = true, .activation = "gelu_pytorch_tanh"});
  import_activation(hf, "hidden_activation");
  hf.copy("final_logit_softcapping", "final_logit_softcapping", 0.0);
  hf.set("attention.sliding_window", hf.count("sliding_window"));
  if (!import_sliding_layers(hf)) hf.copy("attention.sliding_window_pattern", "sliding_window_pattern");
  hf.copy("rope.freq_base_swa", "rope_local_base_freq");
  hf.copy("rope.freq_base_swa", "rope_parameters.sliding_attention.rope_theta");
}

void import_early_gemma(Importer& hf) {
  add_one_to_gains(hf, {"output_norm", "blk.#.attn_norm", "blk.#.attn_q_norm", "blk.#.attn_k_norm",
                        "blk.#.post_attention_norm", "blk.#.ffn_norm", "blk.#.post_ffw_norm"});
  const double scalar = hf.config().get("query_pre_attn_scalar", 256.0);
  if (!(scalar > 0 && std::isfinite(scalar))) hf.refuse("query_pre_attn_scalar");
  hf.set("attention.scale", 1 / std::sqrt(scalar));
}

void import_layer_inputs(Importer& hf) {
  hf.copy("attention.shared_kv_layers", "num_kv_shared_layers");
  hf.copy("embedding_length_per_layer_input", "hidden_size_per_layer_input", int64_t{256});
  hf.rename("embed_tokens_per_layer", "per_layer_token_embd");
  hf.rename("per_layer_model_projection", "per_layer_model_proj");
  hf.rename("per_layer_projection_norm", "per_layer_proj_norm");
  hf.rename("layers.#.per_layer_input_gate", "blk.#.inp_gate");
  hf.rename("layers.#.per_layer_projection", "blk.#.proj");
  hf.rename("layers.#.post_per_layer_input_norm", "blk.#.post_norm");
}

}  // namespace suri
