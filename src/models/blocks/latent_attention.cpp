#include "models/blocks/latent_attention.h"

#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/blocks/attention.h"

namespace suri {
namespace {

struct LatentShape {
  int heads = 0;
  int rank = 0;   // of the compressed row
  int plain = 0;  // values of a key that are not rotated
  int rotated = 0;
};

LatentShape latent_shape(const Layer& layer) {
  const int rotated = layer.count("rope.dimension_count");
  const int key_size = layer.count("attention.key_length_mla", layer.count("attention.key_length"));
  if (rotated >= key_size)
    throw FormatError("{} is {}, but a key has {} values", layer.settings().full_key("rope.dimension_count"),
                      rotated, key_size);
  return {layer.count("attention.head_count"), layer.count("attention.kv_lora_rank"), key_size - rotated,
          rotated};
}

// transformers gives these two norms an epsilon of their own.
Value latent_norm(const Layer& layer, const std::string& name, Value x) {
  const float epsilon = layer.settings().number("attention.latent_norm_epsilon",
                                                layer.settings().number("attention.layer_norm_rms_epsilon"));
  return layer.graph().add(
      op::Norm{.size = x.width(), .epsilon = epsilon, .gain = layer.weight(name + ".weight", {x.width()})},
      {x});
}

// Folders and older files have one matrix, with each head's keys and then its values.
Tensor part_of_each_head(const Layer& layer, const LatentShape& shape, bool values, Precision precision) {
  const Tensor both = layer.tensor("attn_kv_b.weight", {shape.rank, kAnySize}, precision);
  const int64_t stride = both.rows() / shape.heads;
  if (both.rows() % shape.heads != 0 || stride <= shape.plain)
    throw FormatError("tensor {} has {} rows, which are not the keys and values of {} heads",
                      quote(both.name), both.rows(), shape.heads);
  const int64_t first = values ? shape.plain : 0;
  const int64_t size = values ? stride - shape.plain : shape.plain;
  const auto source_row = [=](int64_t row) { return row / size * stride + first + row % size; };
  return reshape(select_rows(both, size * shape.heads, source_row), {shape.rank, size, shape.heads});
}

// [plain, rank, heads]
Tensor key_projections(const Layer& layer, const LatentShape& shape) {
  if (layer.has("attn_k_b")) {
    layer.skip("attn_kv_b.");  // some files have both forms
    return layer.tensor("attn_k_b.weight", {shape.plain, shape.rank, shape.heads}, Precision::kHigh);
  }
  const Tensor keys = part_of_each_head(layer, shape, false, Precision::kFull);
  return transpose(type_info(keys.type).block_size > 1 ? convert(keys, TensorType::kF16) : keys);
}

// [rank, value size, heads]
Tensor value_projections(const Layer& layer, const LatentShape& shape) {
  return layer.has("attn_v_b")
             ? layer.tensor("attn_v_b.weight", {shape.rank, kAnySize, shape.heads}, Precision::kAny)
             : part_of_each_head(layer, shape, true, Precision::kAny);
}

}  // namespace

Value latent_attention(const Layer& layer, Value x, RopeStyle style) {
  ProgramBuilder& graph = layer.graph();
  const LatentShape shape = latent_shape(layer);
  const int key_size = shape.plain + shape.rotated;
  const bool is_low_rank = layer.has("attn_q_a");
  const Value source =
      is_low_rank ? latent_norm(layer, "attn_q_a_norm", layer.linear("attn_q_a", x, kAnySize)) : x;
  const auto part_of_queries = [&](int64_t first, int64_t size) {
    return layer.picked_linear(is_low_rank ? "attn_q_b" : "attn_q", source, int64_t{shape.heads} * key_size,
                               shape.heads * size,
                               [=](int64_t row) { return row / size * key_size + first + row % size; });
  };
  const Value plain = part_of_queries(0, shape.plain);
  const Value rotated = part_of_queries(shape.plain, shape.rotated);
  const std::vector<Value> compressed = layer.split_linear("attn_kv_a_mqa", x, {shape.rank, shape.rotated});
  const Value latent = latent_norm(layer, "attn_kv_a_norm", compressed[0]);
  const Value absorbed = graph.add(op::HeadMatMul{graph.add_weight(key_projections(layer, shape))}, {plain});

  op::Join by_head;  // the rotated part first, where op::Rope looks for it
  for (int head = 0; head < shape.heads; ++head)
    by_head.runs.insert(by_head.runs.end(),
                        {{0, head * shape.rotated, shape.rotated}, {1, head * shape.rank, shape.rank}});
  Heads heads{{shape.heads, {1, shape.rotated + shape.rank, shape.rank}},
              graph.add(by_head, {rotated, absorbed}),
              join(compressed[1], latent),
              latent};

  // With this key, YaRN's growth goes to the whole score and not to the rotated part alone.
  const float log_multiplier = layer.settings().number("rope.scaling.yarn_log_multiplier", 0);
  const double growth = 1 + log_multiplier * yarn_log_factor(layer);
  rotate_heads(heads, style,
               rope_angles(layer, shape.rotated, {log_multiplier == 0 ? std::nullopt : std::optional(1.0)}));
  heads.queries = sharpen_by_position(layer, heads.queries);
  const Value mixed =
      attend(layer, heads, {}, {.scale = static_cast<float>(growth * growth / std::sqrt(key_size))});
  return layer.linear("attn_output",
                      graph.add(op::HeadMatMul{graph.add_weight(value_projections(layer, shape))}, {mixed}),
                      x.width());
}

}  // namespace suri
