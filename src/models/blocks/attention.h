#pragma once

#include <optional>

#include "models/blocks/heads.h"
#include "models/blocks/rope.h"

namespace suri {

// How an architecture mixes window layers with full ones, when the model has a window.
struct WindowOptions {
  int full_every = 0;     // every nth layer is full, unless the model's own pattern says otherwise
  bool own_rope = false;  // window layers have their own base, and no scaling
  int usual_size = 0;     // for files that do not state it
};

struct AttentionOptions {
  std::optional<RopeStyle> rope;
  bool sectioned = false;      // the pairs follow three axes of position, a section to each
  bool interleaved = false;    // or they take the three by turns
  bool qk_norm = false;        // an RMS norm on each head of the queries and keys, before the rotation
  bool causal = true;          // unless the model states attention.causal
  std::optional<float> scale;  // unless it states attention.scale
  WindowOptions window;
  YarnDefaults yarn;
  float softcap = 0;
};

Retention layer_retention(const Layer& layer, const AttentionOptions& options = {});

// The end of an attention that is put together from the steps of heads.h: it attends, and projects to
// `width`.
Value finish_attention(const Layer& layer, const Heads& heads, int width, Retention retention = {});

// Self-attention with its projections.
Value attention(const Layer& layer, Value x, const AttentionOptions& options);

// Qwen3.5's: attn_q also gives each head a gate for its output. Queries and keys are normalised, and their
// halves rotated, along interleaved axes if the model has any.
Value gated_attention(const Layer& layer, Value x);

}  // namespace suri
