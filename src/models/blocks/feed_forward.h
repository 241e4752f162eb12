#pragma once

#include "models/model_builder.h"

namespace suri {

// GGUF leaves the function to the architecture; a folder's config may name another.
Activation ffn_activation(const Scope& scope, Activation usual);

// ffn_down(f(ffn_up x))
Value plain_ffn(const Layer& layer, Value x, Activation function);

// ffn_down(f(ffn_gate x) ffn_up x)
Value gated_ffn(const Layer& layer, Value x, Activation function);

// The same with the gate as the first half of ffn_up.
Value fused_gated_ffn(const Layer& layer, Value x, Activation function);

// The expert that every token goes through: gated or plain, and weighed by its own router if it has one.
Value shared_expert(const Layer& layer, Value x, Activation function);

}  // namespace suri
