#include "models/blocks/relative_attention.h"

#include "models/blocks/heads.h"

namespace suri {

Value relative_attention(const Layer& layer, const Layer& first, Value x, Direction direction) {
  const Heads heads = project_heads(layer, x);
  const Layer& owner = layer.has("attn_rel_b") ? layer : first;
  const Shape table = {heads.shape.query_heads, layer.count("attention.relative_buckets_count", 32)};
  const op::RelativeBias bias{.table = owner.weight("attn_rel_b.weight", table),
                              .max_distance = layer.count("attention.relative_max_distance", 128),
                              .both_ways = direction == Direction::kBothWays};
  const Retention retention{bias.both_ways ? Retention::Kind::kStep : Retention::Kind::kAll};
  return layer.linear("attn_o", attend(layer, heads, retention, {.scale = 1, .bias = bias}), x.width());
}

StateId store_source(const Layer& layer, Value encoded) {
  const HeadShape shape = head_shape(layer);
  const StateId state = layer.graph().add_rows(shape.rows, {Retention::Kind::kSource});
  layer.graph().add(op::Store{state}, {layer.linear("cross_attn_k", encoded, shape.key_width()),
                                       layer.linear("cross_attn_v", encoded, shape.value_width())});
  return state;
}

Value cross_attention(const Layer& layer, Value x, StateId source) {
  const HeadShape shape = head_shape(layer);
  const Value queries = layer.linear("cross_attn_q", x, shape.query_width());
  const Value mixed = layer.graph().add(op::Attention{source, shape.query_heads}, {queries});
  return layer.linear("cross_attn_o", mixed, x.width());
}

}  // namespace suri
