// Ministral 3 and Mistral Small 3: a Llama whose attention grows sharper with the position.
#include "models/architecture.h"

namespace suri {
namespace {

Value mistral3_attention(const Layer& layer, Value x) {
  // YaRN's usual growth, over the part of it that the model has learnt.
  const double stretch = 0.1 * yarn_log_factor(layer);
  const double magnitude =
      (1 + stretch) / (1 + stretch * layer.settings().number("rope.scaling.yarn_log_multiplier", 0));
  Heads heads = project_heads(layer, x);
  rotate_heads(heads, RopeStyle::kPairs, rope_angles(layer, heads.shape.rows.key_size, {magnitude}));
  heads.queries = sharpen_by_position(layer, heads.queries);
  return finish_attention(layer, heads, x.width(), layer_retention(layer));
}

void mistral3(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += mistral3_attention(layer, layer.rms_norm("attn_norm", x));
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_mistral3(Importer& hf) {
  hf.unwrap_language_model();
  hf.assume({{"head_dim", 128}, {"num_attention_heads", 32}, {"num_key_value_heads", 8}});
  if (hf.config().get<std::string>("model_type", "") == "ministral3") {
    hf.assume({{"rope_theta", 1e6}});
    assume_rope(hf, "yarn",
                {{"factor", 16.0},
                 {"original_max_position_embeddings", 16384},
                 {"mscale", 1.0},
                 {"mscale_all_dim", 1.0},
                 {"llama_4_scaling_beta", 0.1}});
  }
  import_decoder(hf, {.epsilon = 1e-5, .tied = !hf.has("lm_head.weight")});
  import_paired_rope(hf);
  hf.copy("attention.sliding_window", "sliding_window");
  hf.set("attention.temperature_scale", rope_parameter(hf, "llama_4_scaling_beta", 0));
}

void export_mistral3(Exporter& gguf) {
  for (const char* key : {"rope.scaling.yarn_beta_fast", "rope.scaling.yarn_beta_slow"}) gguf.reads(key);
  if (gguf.number("rope.scaling.yarn_attn_factor") != 1) return;
  gguf.erase("rope.scaling.yarn_attn_factor");
  gguf.set("rope.scaling.yarn_log_multiplier", 1.0);  // the model has learnt all of YaRN's growth
}

}  // namespace

extern const Architecture kMistral3 = {
    "mistral3", mistral3, {"ministral3", "mistral3"}, import_mistral3, export_mistral3};

}  // namespace suri
