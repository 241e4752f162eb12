#pragma once

#include "models/model_builder.h"

// T5's attention. Scores are not scaled, and positions enter only as a learned bias.
namespace suri {

enum class Direction { kBackward, kBothWays };

// The bias is the layer's own attn_rel_b, or else that of the `first` layer of its stack.
Value relative_attention(const Layer& layer, const Layer& first, Value x, Direction direction);

// Stores the keys and values that a decoder layer makes of the encoder's output.
StateId store_source(const Layer& layer, Value encoded);

Value cross_attention(const Layer& layer, Value x, StateId source);

}  // namespace suri
