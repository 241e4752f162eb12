// ERNIE 4.5: a Llama, dense or with experts that a biased softmax chooses.
#include "models/architecture.h"

namespace suri {
namespace {

void ernie4_5(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kPairs});
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

// Its folders have each rotated pair side by side already.
void import_ernie4_5(Importer& hf) {
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 5e5, .head_size = 128, .tied = true});
}

void import_ernie4_5_moe(Importer& hf) {
  hf.drop("mtp_");
  hf.also_known_as("num_experts_per_tok", "moe_k");
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 5e5, .tied = true});
  import_experts(hf, "mlp", hf.count("moe_num_experts"));
  import_shared_expert(hf, "layers.#.mlp.shared_experts");
  for (const std::string holder : {"mlp", "mlp.gate"})
    hf.rename("layers.#." + holder + ".moe_statics.e_score_correction_bias", "blk.#.exp_probs_b.bias");
}

void export_ernie4_5(Exporter& gguf) {
  gguf.lacks({"blk.#.ffn_down.bias"});
  if (gguf.count("expert_count") > 0) export_expert_step(gguf, leading_dense_layers(gguf));
}

}  // namespace

extern const Architecture kErnie45 = {"ernie4_5", ernie4_5, {"ernie4_5"}, import_ernie4_5, export_ernie4_5};
extern const Architecture kErnie45Moe = {
    "ernie4_5-moe", ernie4_5, {"ernie4_5_moe"}, import_ernie4_5_moe, export_ernie4_5};

}  // namespace suri
