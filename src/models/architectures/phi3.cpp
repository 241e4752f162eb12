// Phi-3 and Phi-4: a Llama with fused projections and LongRoPE.
#include "models/architecture.h"

namespace suri {
namespace {

void phi3(ModelBuilder& model) {
  // Several files state a window that is longer than their context.
  const bool is_idle = model.settings().count_or_zero("attention.sliding_window") >= model.trained_context();
  const AttentionOptions options{.rope = RopeStyle::kHalves, .window = {.full_every = is_idle ? 1 : 0}};
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), options);
    x += fused_gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_phi3(Importer& hf) {
  import_decoder(hf, {.epsilon = 1e-5, .may_rotate_part = true});
  hf.copy("attention.sliding_window", "sliding_window");
  hf.rename("layers.#.self_attn.qkv_proj", "blk.#.attn_qkv");
  hf.rename("layers.#.mlp.gate_up_proj", "blk.#.ffn_up");
}

}  // namespace

extern const Architecture kPhi3 = {"phi3", phi3, {"phi3"}, import_phi3};

}  // namespace suri
