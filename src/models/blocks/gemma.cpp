#include "models/blocks/gemma.h"

#include <cmath>
#include <numbers>

#include "base/error.h"
#include "models/blocks/feed_forward.h"

namespace suri {

Value scaled_embedding(ModelBuilder& model) {
  const Value x = model.embed("token_embd");
  return x * std::sqrt(static_cast<float>(x.width()));
}

void sandwich_decoder(ModelBuilder& model, const AttentionOptions& options, float usual_softcap) {
  const Activation function = ffn_activation(model, Activation::kGeluTanh);
  Value x = scaled_embedding(model);
  for (const Layer& layer : model.layers()) {
    x += layer.rms_norm("post_attention_norm", attention(layer, layer.rms_norm("attn_norm", x), options));
    x += layer.rms_norm("post_ffw_norm", gated_ffn(layer, layer.rms_norm("ffn_norm", x), function));
  }
  model.logits(model.rms_norm("output_norm", x),
               {.softcap = model.settings().number("final_logit_softcapping", usual_softcap)});
}

SharingAttention::SharingAttention(ModelBuilder& model, int full_every)
    : full_every_(full_every),
      storing_layers_(model.settings().count("block_count") -
                      model.settings().count_or_zero("attention.shared_kv_layers")) {}

// The two kinds of layer may differ in the size and the count of their heads, which the tensors tell.
Value SharingAttention::operator()(const Layer& layer, Value x) {
  const Retention retention = layer_retention(layer, {.window = {full_every_}});
  const bool slides = retention.forgets();
  const auto size = static_cast<int>(layer.tensor("attn_q_norm.weight", {kAnySize}).columns());
  const op::RopeAngles turns = slides ? window_rope_angles(layer, size) : rope_angles(layer, size);
  Heads heads{{layer.count("attention.head_count"), {1, size, size}}};
  heads.queries = layer.linear("attn_q", x, heads.shape.query_width());
  if (layer.index() < storing_layers_) {
    heads.keys = layer.linear("attn_k", x, kAnySize);
    heads.values = layer.plain_rms_norm(
        layer.has("attn_v") ? layer.linear("attn_v", x, heads.keys.width()) : heads.keys, size);
    heads.shape.rows.heads = heads.keys.width() / size;
    normalise_heads(layer, heads);
    rotate_heads(heads, RopeStyle::kHalves, turns);
    last_state_[slides] = store_heads(layer, heads, retention);
  } else {
    if (last_state_[slides] == kAbsent)
      throw FormatError("layer {} shares the cache of an earlier one, but none is of its kind",
                        layer.index());
    for (const char* unused : {"attn_k.", "attn_v.", "attn_k_norm."}) layer.skip(unused);
    heads.queries =
        layer.graph().add(op::Rope{RopeStyle::kHalves, size},
                          {layer.rms_norm("attn_q_norm", heads.queries, size), layer.graph().add(turns)});
  }
  const op::Attention how{last_state_[slides], heads.shape.query_heads, score_scale(layer, heads.shape, 1)};
  return layer.linear("attn_output", layer.graph().add(how, {heads.queries}), x.width());
}

LayerInputs::LayerInputs(ModelBuilder& model, Value embedding)
    : size_(model.settings().count_or_zero("embedding_length_per_layer_input")) {
  if (empty()) return;
  const int64_t width = int64_t{size_} * model.settings().count("block_count");
  const Value projected = model.linear("per_layer_model_proj", embedding, width) *
                          (1 / std::sqrt(static_cast<float>(embedding.width())));
  const WeightId table = model.weight("per_layer_token_embd.weight", {width, kAnySize});
  const Value own = model.graph().add(op::Embed{table, op::Embed::Index::kSideToken}) *
                    std::sqrt(static_cast<float>(size_));
  all_ = (model.rms_norm("per_layer_proj_norm", projected, size_) + own) * (1 / std::numbers::sqrt2_v<float>);
}

Value LayerInputs::gated_by(const Layer& layer, Value x, Activation function) const {
  const Value gates = layer.linear("inp_gate", x, size_);
  return layer.rms_norm(
      "post_norm",
      layer.linear("proj", gate(function, gates, slice(all_, layer.index() * size_, size_)), x.width()));
}

}  // namespace suri
