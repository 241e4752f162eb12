// Qwen3 with routed experts.
#include "models/architecture.h"

namespace suri {
namespace {

void qwen3moe(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .qk_norm = true});
    const Value normed = layer.rms_norm("ffn_norm", x);
    x += has_experts(layer) ? routed_experts(layer, normed) : gated_ffn(layer, normed, Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_qwen3moe(Importer& hf) {
  import_decoder(hf);
  import_optional_window(hf, 0);
  import_experts(hf, "mlp",
                 hf.count(hf.config().contains("num_experts") ? "num_experts" : "num_local_experts"));
  hf.copy("expert_feed_forward_length", "moe_intermediate_size");
  hf.copy("expert_weights_norm", "norm_topk_prob", false);
}

}  // namespace

extern const Architecture kQwen3Moe = {
    "qwen3moe", qwen3moe, {"qwen3_moe"}, import_qwen3moe, assume_plain_experts};

}  // namespace suri
