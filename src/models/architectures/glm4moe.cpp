// GLM-4.5 and later: half of each head is rotated, and experts stand beside a shared one.
#include "models/architecture.h"

namespace suri {
namespace {

Value glm4moe_layer(const Layer& layer, Value x) {
  const bool sees_images = layer.settings().integers("rope.dimension_sections") != nullptr;
  x += attention(layer, layer.rms_norm("attn_norm", x),
                 {.rope = RopeStyle::kHalves, .sectioned = sees_images, .qk_norm = layer.has("attn_q_norm")});
  return x + experts_or_dense(layer, layer.rms_norm("post_attention_norm", x),
                              {.gating = op::Route::Gating::kSigmoid, .normalise = false});
}

void glm4moe(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) x = glm4moe_layer(layer, x);
  model.logits(model.rms_norm("output_norm", x));
  if (const std::optional<Layer> layer = model.drafting_layer())
    draft_output(*layer, glm4moe_layer(*layer, draft_input(*layer)));
}

void import_glm4moe(Importer& hf) {
  const bool drafts = hf.has_any("layers.#.enorm.weight");
  if (!drafts) drop_drafting_layers(hf);
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  import_decoder(hf, {.epsilon = 1e-5, .rotary_share = 0.5});
  import_deepseek_experts(hf, "mlp", true);
  if (drafts) import_drafting_layers(hf, hf.count("num_nextn_predict_layers"));
  hf.drop("layers.#.embed_tokens.");
  hf.drop("layers.#.shared_head.head.");
}

}  // namespace

extern const Architecture kGlm4Moe = {"glm4moe", glm4moe, {"glm4_moe"}, import_glm4moe};

}  // namespace suri
