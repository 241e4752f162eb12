// gpt-oss: window and full layers by turns, with attention sinks, and experts with biases and a clamped gate.
#include "models/architecture.h"

namespace suri {
namespace {

void gpt_oss(ModelBuilder& model) {
  // GGUF does not say that the published models, known by their base, leave the ends of YaRN's ramp
  // unrounded.
  const bool is_published = model.settings().number("rope.freq_base", 0) == 150000;
  const AttentionOptions options{
      .rope = RopeStyle::kHalves, .window = {.full_every = 2}, .yarn = {.whole_ramp_ends = !is_published}};
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), options);
    x += routed_experts(layer, layer.rms_norm("post_attention_norm", x), {Activation::kClampedSwish});
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_gpt_oss(Importer& hf) {
  if (hf.config().get("swiglu_limit", kSwishLimit) != kSwishLimit) hf.refuse("swiglu_limit");
  if (hf.config().get("swiglu_alpha", kSwishSlope) != kSwishSlope) hf.refuse("swiglu_alpha");
  hf.also_known_as("num_experts_per_tok", "experts_per_token");
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  assume_rope(hf, "yarn",
              {{"factor", 32.0}, {"original_max_position_embeddings", 4096}, {"truncate", false}});
  hf.set("rope.scaling.yarn_truncate", true);  // unless the config says otherwise
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 150000, .head_size = 64});
  hf.set("attention.sliding_window", hf.count("sliding_window", 128));
  import_sliding_layers(hf);
  hf.rename("layers.#.self_attn.sinks", "blk.#.attn_sinks.weight");

  // The experts' matrices lie the other way round, with the gate's and the up projection's rows by turns.
  hf.unzip("layers.#.mlp.experts.gate_up_proj", "blk.#.ffn_gate_exps.weight", "blk.#.ffn_up_exps.weight",
           transpose);
  hf.unzip("layers.#.mlp.experts.gate_up_proj_bias", "blk.#.ffn_gate_exps.bias", "blk.#.ffn_up_exps.bias",
           [](const Tensor& bias) {
             return reshape(bias, {1, bias.columns(), bias.rows()});
           });
  import_experts(hf, "mlp", hf.count("num_local_experts"));
  hf.change("blk.#.ffn_down_exps.weight", transpose);
  hf.rename("layers.#.mlp.experts.down_proj_bias", "blk.#.ffn_down_exps.bias");
  hf.rename("layers.#.mlp.router", "blk.#.ffn_gate_inp");
}

void export_gpt_oss(Exporter& gguf) {
  export_windows(gguf, 2);
  export_own_output(gguf);
}

}  // namespace

extern const Architecture kGptOss = {"gpt-oss", gpt_oss, {"gpt_oss"}, import_gpt_oss, export_gpt_oss};

}  // namespace suri
