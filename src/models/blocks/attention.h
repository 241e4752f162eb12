#pragma once

#include <optional>

#include "models/model_builder.h"

namespace suri {

struct AttentionOptions {
  std::optional<RopeStyle> rope;
  bool qk_norm = false;  // an RMS norm on each head of the queries and keys, before the rotation
};

// Causal self-attention with its projections, from attn_q, attn_k and attn_v or from a fused attn_qkv.
Value attention(const Layer& layer, Value x, const AttentionOptions& options);

}  // namespace suri
