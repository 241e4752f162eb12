#include "models/blocks/heads.h"

#include <cmath>

#include "base/error.h"

namespace suri {

HeadShape head_shape(const Layer& layer) {
  const int heads = layer.count("attention.head_count");
  const int usual_size = layer.count("embedding_length") / heads;
  const RowState rows{.heads = layer.count("attention.head_count_kv", heads),
                      .key_size = layer.count("attention.key_length", usual_size),
                      .value_size = layer.count("attention.value_length", usual_size)};
  if (heads % rows.heads != 0) {
    throw FormatError("{} is {}, which does not divide the {} query heads",
                      layer.settings().full_key("attention.head_count_kv"), rows.heads, heads);
  }
  return {heads, rows};
}

Heads project_heads(const Layer& layer, Value x) {
  const HeadShape shape = head_shape(layer);
  if (layer.has("attn_qkv")) {
    const std::vector<Value> parts =
        layer.split_linear("attn_qkv", x, {shape.query_width(), shape.key_width(), shape.value_width()});
    return {shape, parts[0], parts[1], parts[2]};
  }
  return {shape, layer.linear("attn_q", x, shape.query_width()), layer.linear("attn_k", x, shape.key_width()),
          layer.linear("attn_v", x, shape.value_width())};
}

void normalise_heads(const Layer& layer, Heads& heads) {
  heads.keys = layer.rms_norm("attn_k_norm", heads.keys, heads.shape.rows.key_size);
  heads.queries = layer.rms_norm("attn_q_norm", heads.queries, heads.shape.rows.key_size);
}

void rotate_heads(Heads& heads, RopeStyle style, const op::RopeAngles& turns) {
  ProgramBuilder& graph = *heads.keys.builder;
  const op::Rope rope{style, heads.shape.rows.key_size};
  const Value angles = graph.add(turns);
  heads.keys = graph.add(rope, {heads.keys, angles});
  heads.queries = graph.add(rope, {heads.queries, angles});
  heads.shape.rows.rotation = {style, turns.frequencies};
}

float score_scale(const Layer& layer, const HeadShape& shape, std::optional<float> usual) {
  const float stated = layer.settings().number("attention.scale", 0);
  return stated != 0 ? stated : usual.value_or(1 / std::sqrt(static_cast<float>(shape.rows.key_size)));
}

Value sharpen_by_position(const Layer& layer, Value queries, op::ScaleByPosition usual) {
  usual.factor = layer.settings().number("attention.temperature_scale", usual.factor);
  if (usual.factor == 0) return queries;
  if (usual.interval == 1)
    usual.interval = layer.count("rope.scaling.original_context_length", layer.model().trained_context());
  usual.interval = layer.count("attention.temperature_length", usual.interval);
  return layer.graph().add(usual, {queries});
}

StateId store_heads(const Layer& layer, const Heads& heads, Retention retention) {
  const StateId state = retention.kind == Retention::Kind::kStep
                            ? layer.model().bidirectional_rows(heads.shape.rows)
                            : layer.graph().add_rows(heads.shape.rows, retention);
  layer.graph().add(op::Store{state}, {heads.keys, heads.values});
  return state;
}

Value attend(const Layer& layer, const Heads& heads, Retention retention, op::Attention how) {
  how.state = store_heads(layer, heads, retention);
  how.heads = heads.shape.query_heads;
  if (layer.has("attn_sinks")) how.sinks = layer.weight("attn_sinks.weight", {how.heads});
  return layer.graph().add(how, {heads.queries});
}

}  // namespace suri
