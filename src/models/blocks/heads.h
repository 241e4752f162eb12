#pragma once

#include "models/model_builder.h"

// The steps that every kind of attention is made of.
namespace suri {

struct HeadShape {
  int query_heads = 0;
  RowState rows;

  int64_t query_width() const { return int64_t{query_heads} * rows.key_size; }
  int64_t key_width() const { return int64_t{rows.heads} * rows.key_size; }
  int64_t value_width() const { return int64_t{rows.heads} * rows.value_size; }
};

struct Heads {
  HeadShape shape;
  Value queries;
  Value keys;
  Value values;
};

HeadShape head_shape(const Layer& layer);

// From attn_q, attn_k and attn_v, or from a fused attn_qkv.
Heads project_heads(const Layer& layer, Value x);

// An RMS norm on each head of the queries and keys.
void normalise_heads(const Layer& layer, Heads& heads);

void rotate_heads(Heads& heads, RopeStyle style, const op::RopeAngles& turns);

// The model's attention.scale, else `usual`, else 1 / sqrt(the size of a key).
float score_scale(const Layer& layer, const HeadShape& shape, std::optional<float> usual = {});

// The queries times the model's attention.temperature_scale by position, if it has one.
Value sharpen_by_position(const Layer& layer, Value queries, op::ScaleByPosition usual = {});

StateId store_heads(const Layer& layer, const Heads& heads, Retention retention);

// Stores the keys and values, and attends to them as `how` says, with attn_sinks if the layer has them.
Value attend(const Layer& layer, const Heads& heads, Retention retention, op::Attention how);

}  // namespace suri
