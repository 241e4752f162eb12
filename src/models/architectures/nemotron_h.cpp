// Nemotron-H and Nemotron 3: each layer is one of Mamba-2, attention without rope, or squared-ReLU layers.
#include <algorithm>

#include "models/architecture.h"

namespace suri {
namespace {

// The larger models route within a narrower space.
Value nemotron_experts(const Layer& layer, Value x) {
  const ExpertsOptions options{Activation::kReluSquared, op::Route::Gating::kSigmoid, false};
  const Value routing = route(layer, x, options);
  const bool is_narrowed = layer.has("ffn_latent_down");
  const Value routed =
      run_experts(layer, is_narrowed ? layer.linear("ffn_latent_down", x, kAnySize) : x, routing, options);
  const Value widened = is_narrowed ? layer.linear("ffn_latent_up", routed, x.width()) : routed;
  return widened + shared_expert(layer, x, options.function);
}

void nemotron_h(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    const Value normed = layer.rms_norm("attn_norm", x);
    x += is_recurrent(layer)        ? mamba2(layer, normed)
         : layer.has("attn_output") ? attention(layer, normed, {})
         : has_experts(layer)       ? nemotron_experts(layer, normed)
                                    : plain_ffn(layer, normed, Activation::kReluSquared);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_nemotron_h(Importer& hf) {
  hf.require("mlp_hidden_act", "relu2");
  hf.require("mamba_hidden_act", "silu");
  hf.drop("mtp.");
  import_backbone(hf, false);
  const auto* kinds = hf.config().find_array<std::string>("layers_block_type");
  hf.set("block_count", kinds != nullptr ? std::ssize(*kinds) : hf.count("num_hidden_layers"));

  hf.also_known_as("head_dim", "attention_head_dim");
  hf.assume({{"num_attention_heads", 32}, {"head_dim", 128}});
  hf.set("attention.head_count", hf.count("num_attention_heads"));
  hf.set("attention.head_count_kv", hf.count("num_key_value_heads", 8));
  for (const char* key : {"attention.key_length", "attention.value_length"})
    hf.set(key, hf.count("head_dim"));
  for (const char* part : {"q", "k", "v"})
    hf.rename(fmt::format("layers.#.mixer.{}_proj", part), fmt::format("blk.#.attn_{}", part));
  hf.rename("layers.#.mixer.o_proj", "blk.#.attn_output");
  import_paired_rope(hf);  // files have that order even without rope, and adapters must follow it

  hf.set("ssm.time_step_rank", hf.count("mamba_num_heads", 128));
  hf.set("ssm.inner_size", hf.count("mamba_num_heads", 128) * hf.count("mamba_head_dim", 64));
  hf.set("ssm.group_count", hf.count("n_groups", 8));
  hf.set("ssm.state_size", hf.count("ssm_state_size", 128));
  import_mamba2(hf, "layers.#.mixer", hf.count("n_groups", 8));

  hf.rename("layers.#.mixer.up_proj", "blk.#.ffn_up");
  hf.rename("layers.#.mixer.down_proj", "blk.#.ffn_down");
  hf.rename("layers.#.mixer.fc1_latent_proj", "blk.#.ffn_latent_down");
  hf.rename("layers.#.mixer.fc2_latent_proj", "blk.#.ffn_latent_up");
  if (hf.has_any("layers.#.mixer.gate.weight")) import_deepseek_experts(hf, "mixer", true);
}

// llama.cpp tells the kinds of layer apart by their heads and their widths.
void export_nemotron_h(Exporter& gguf) {
  export_heads_by_layer(gguf);
  std::vector<int64_t> widths = row_lengths(gguf, "blk.#.ffn_down.weight");
  std::ranges::transform(widths, row_lengths(gguf, "blk.#.ffn_down_exps.weight"), widths.begin(),
                         std::plus());
  gguf.set("feed_forward_length", std::move(widths));
  if (gguf.count("expert_count") == 0) return;
  gguf.rename_architecture("nemotron_h_moe");
  gguf.set("leading_dense_block_count", int64_t{0});
  if (const Tensor* narrowing = gguf.tensor("blk.#.ffn_latent_down.weight"))
    gguf.set("moe_latent_size", narrowing->rows());
  if (gguf.tensor("blk.#.ffn_down.weight") != nullptr)
    gguf.cannot("load dense layers among those with experts");
}

}  // namespace

extern const Architecture kNemotronH = {
    "nemotron_h", nemotron_h, {"nemotron_h"}, import_nemotron_h, export_nemotron_h};
extern const Architecture kNemotronHMoe = {"nemotron_h_moe", nemotron_h};

}  // namespace suri
