// GLM-4.5 and later: half of each head is rotated, and experts stand beside a shared one.
#include "models/architecture.h"

namespace suri {
namespace {

Value glm4moe_attention(const Layer& layer, Value x) {
  Heads heads = project_heads(layer, x);
  if (layer.has("attn_q_norm")) normalise_heads(layer, heads);
  op::RopeAngles turns = rope_angles(layer, heads.shape.rows.key_size);
  if (layer.settings().integers("rope.dimension_sections") != nullptr)  // in the vision models
    turns.axes = sectioned_axes(layer, turns.frequencies.size());
  rotate_heads(heads, RopeStyle::kHalves, turns);
  return finish_attention(layer, heads, x.width());
}

void glm4moe(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += glm4moe_attention(layer, layer.rms_norm("attn_norm", x));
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
