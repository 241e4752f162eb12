// GLM-4.5 and later: half of each head is rotated, and experts stand beside a shared one.
#include "models/architecture.h"

namespace suri {
namespace {

void glm4moe(ModelBuilder& model) {
  const bool sees_images = model.settings().integers("rope.dimension_sections") != nullptr;
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(
        layer, layer.rms_norm("attn_norm", x),
        {.rope = RopeStyle::kHalves, .sectioned = sees_images, .qk_norm = layer.has("attn_q_norm")});
    x += experts_or_dense(layer, layer.rms_norm("post_attention_norm", x),
                          {.gating = op::Route::Gating::kSigmoid, .normalise = false});
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_glm4moe(Importer& hf) {
  drop_drafting_layers(hf);
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  import_decoder(hf, {.epsilon = 1e-5, .rotary_share = 0.5});
  import_deepseek_experts(hf, "mlp", true);
}

}  // namespace

extern const Architecture kGlm4Moe = {"glm4moe", glm4moe, {"glm4_moe"}, import_glm4moe};

}  // namespace suri
