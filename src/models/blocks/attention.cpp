#include "models/blocks/attention.h"

#include "base/error.h"

namespace suri {

Retention layer_retention(const Layer& layer, const AttentionOptions& options) {
  const Settings& settings = layer.settings();
  const bool causal = settings.flag("attention.causal", options.causal);
  constexpr std::string_view kWindow = "attention.sliding_window";
  const int window =
      settings.find<int64_t>(kWindow) ? settings.count_or_zero(kWindow) : options.window.usual_size;
  if (window == 0 || !layer.is_in_pattern("attention.sliding_window_pattern", options.window.full_every)) {
    return {causal ? Retention::Kind::kAll : Retention::Kind::kStep};
  }
  if (!causal) {
    throw UnsupportedError("{} = false is not supported with a sliding window",
                           settings.full_key("attention.causal"));
  }
  return {Retention::Kind::kWindow, window};
}

Value finish_attention(const Layer& layer, const Heads& heads, int width, Retention retention) {
  return layer.linear("attn_output",
                      attend(layer, heads, retention, {.scale = score_scale(layer, heads.shape)}), width);
}

Value attention(const Layer& layer, Value x, const AttentionOptions& options) {
  const Retention retention = layer_retention(layer, options);
  Heads heads = project_heads(layer, x);
  if (options.qk_norm) normalise_heads(layer, heads);
  if (options.rope) {
    const int size = heads.shape.rows.key_size;
    const bool own_rope = options.window.own_rope && retention.kind == Retention::Kind::kWindow;
    op::RopeAngles turns =
        own_rope ? window_rope_angles(layer, size) : rope_angles(layer, size, options.yarn);
    if (options.sectioned) turns.axes = sectioned_axes(layer, turns.frequencies.size());
    if (options.interleaved) turns.axes = interleaved_axes(layer, turns.frequencies.size());
    rotate_heads(heads, *options.rope, turns);
  }
  const Value mixed =
      attend(layer, heads, retention,
             {.scale = score_scale(layer, heads.shape, options.scale), .softcap = options.softcap});
  return layer.linear("attn_output", mixed, x.width());
}

Value gated_attention(const Layer& layer, Value x) {
  const HeadShape shape = head_shape(layer);
  const int64_t size = shape.rows.key_size;
  // Each head's rows of attn_q are its query, then its gate.
  const auto half_of_each_head = [&](int half) {
    return layer.picked_linear("attn_q", x, 2 * shape.query_width(), shape.query_width(),
                               [size, half](int64_t row) { return row + (row / size + half) * size; });
  };
  const Value gates = half_of_each_head(1);
  Heads heads{shape, half_of_each_head(0), layer.linear("attn_k", x, shape.key_width()),
              layer.linear("attn_v", x, shape.value_width())};
  normalise_heads(layer, heads);
  op::RopeAngles turns = rope_angles(layer, shape.rows.key_size);
  if (layer.settings().integers("rope.dimension_sections") != nullptr)
    turns.axes = interleaved_axes(layer, turns.frequencies.size());
  rotate_heads(heads, RopeStyle::kHalves, turns);
  const Value mixed = attend(layer, heads, layer_retention(layer), {.scale = score_scale(layer, shape)});
  return layer.linear("attn_output", gate(Activation::kSigmoid, gates, mixed), x.width());
}

}  // namespace suri
