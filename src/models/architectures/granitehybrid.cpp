// Granite 3 and 4: Mamba-2 or attention, then experts beside a shared one or a dense layer, with fixed
// multipliers.
#include "models/architecture.h"

namespace suri {
namespace {

// Files write 0 for one that is not set.
float granite_multiplier(const ModelBuilder& model, std::string_view key) {
  const float value = model.settings().number(key, 0);
  return value == 0 ? 1 : value;
}

void granitehybrid(ModelBuilder& model) {
  AttentionOptions options;
  // For this family GGUF uses the key to say whether there is any rope.
  if (model.settings().flag("rope.scaling.finetuned", true)) options.rope = RopeStyle::kPairs;
  const float residual = granite_multiplier(model, "residual_scale");
  Value x = model.embed("token_embd") * granite_multiplier(model, "embedding_scale");
  for (const Layer& layer : model.layers()) {
    const Value normed = layer.rms_norm("attn_norm", x);
    x += (is_recurrent(layer) ? mamba2(layer, normed) : attention(layer, normed, options)) * residual;
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x)) * residual;
  }
  model.logits(model.rms_norm("output_norm", x), {.scale = 1 / granite_multiplier(model, "logit_scale")});
}

void import_granite_ffn(Importer& hf) {
  if (hf.config().get<int64_t>("num_local_experts") == 0) {
    hf.set("feed_forward_length", hf.count("shared_intermediate_size"));
    hf.halve("layers.#.shared_mlp.input_linear", "blk.#.ffn_gate", "blk.#.ffn_up");
    hf.rename("layers.#.shared_mlp.output_linear", "blk.#.ffn_down");
    return;
  }
  hf.set("expert_count", hf.count("num_local_experts"));
  hf.set("expert_used_count", hf.count("num_experts_per_tok", 2));
  hf.rename("layers.#.block_sparse_moe.router.layer", "blk.#.ffn_gate_inp");
  hf.rename("layers.#.block_sparse_moe.input_linear", "blk.#.ffn_gate_up_exps");
  hf.rename("layers.#.block_sparse_moe.output_linear", "blk.#.ffn_down_exps");
  // As transformers 5 holds them in memory, and may save them.
  hf.rename("layers.#.block_sparse_moe.router", "blk.#.ffn_gate_inp");
  hf.rename("layers.#.block_sparse_moe.experts.gate_up_proj", "blk.#.ffn_gate_up_exps.weight");
  hf.rename("layers.#.block_sparse_moe.experts.down_proj", "blk.#.ffn_down_exps.weight");
  if (hf.config().get<int64_t>("shared_intermediate_size") == 0) hf.drop("layers.#.shared_mlp.");
  hf.halve("layers.#.shared_mlp.input_linear", "blk.#.ffn_gate_shexp", "blk.#.ffn_up_shexp");
  hf.rename("layers.#.shared_mlp.output_linear", "blk.#.ffn_down_shexp");
}

void import_granite_multipliers(Importer& hf) {
  hf.copy("attention.scale", "attention_multiplier", 1.0);
  hf.copy("embedding_scale", "embedding_multiplier");
  hf.copy("residual_scale", "residual_multiplier");
  hf.copy("logit_scale", "logits_scaling");
}

void import_granite(Importer& hf) {
  import_decoder(hf);
  import_paired_rope(hf);
  import_granite_multipliers(hf);
}

void import_granitemoe(Importer& hf) {
  hf.assume({{"num_local_experts", 8}, {"shared_intermediate_size", 0}});
  import_granite(hf);
  import_granite_ffn(hf);
}

void import_granitehybrid(Importer& hf) {
  hf.assume({{"num_local_experts", 8}, {"shared_intermediate_size", 1024}, {"mamba_n_groups", 1}});
  require_layer_types(hf, {"mamba", "attention", "linear_attention", "full_attention"});
  import_decoder(hf);
  const bool rotates = hf.config().get<std::string>("position_embedding_type", "nope") == "rope";
  if (!rotates) hf.require("position_embedding_type", "nope");
  hf.set("rope.scaling.finetuned", rotates);
  import_paired_rope(hf);  // files have that order even without rope, and adapters must follow it
  import_granite_multipliers(hf);

  hf.set("ssm.inner_size", hf.count("mamba_expand", 2) * hf.count("hidden_size"));
  hf.set("ssm.time_step_rank", hf.count("mamba_n_heads", 128));
  hf.set("ssm.group_count", hf.count("mamba_n_groups"));
  hf.set("ssm.state_size", hf.count("mamba_d_state", 256));
  hf.set("ssm.conv_kernel", hf.count("mamba_d_conv", 4));
  import_mamba2(hf, "layers.#.mamba", hf.count("mamba_n_groups"));
  import_granite_ffn(hf);
}

void export_granite(Exporter& gguf) {
  gguf.reads("attention.scale");
  for (const char* key : {"embedding_scale", "residual_scale", "logit_scale"}) gguf.set_if_missing(key, 1.0);
}

void export_granitehybrid(Exporter& gguf) {
  export_granite(gguf);
  export_heads_by_layer(gguf);
  assume_usual_mixer(gguf);
}

}  // namespace

extern const Architecture kGraniteHybrid = {
    "granitehybrid", granitehybrid, {"granitemoehybrid"}, import_granitehybrid, export_granitehybrid};
// What GGUF calls those without a Mamba layer.
extern const Architecture kGranite = {"granite", granitehybrid, {"granite"}, import_granite, export_granite};
extern const Architecture kGraniteMoe = {
    "granitemoe", granitehybrid, {"granitemoe", "granitemoeshared"}, import_granitemoe, export_granite};

}  // namespace suri
