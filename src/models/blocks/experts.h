#pragma once

#include "models/model_builder.h"

namespace suri {

// An architecture's defaults; the model's own keys come first.
struct ExpertsOptions {
  Activation function = Activation::kSilu;
  op::Route::Gating gating = op::Route::Gating::kSoftmax;
  bool normalise = true;
  bool weighs_input = false;  // and not the result
};

inline bool has_experts(const Layer& layer) { return layer.has("ffn_gate_inp"); }

// The choice of the router ffn_gate_inp, and the experts that it chose: gated ones, unless they have no
// gates.
Value route(const Layer& layer, Value x, const ExpertsOptions& options = {});
Value run_experts(const Layer& layer, Value x, Value routing, const ExpertsOptions& options = {});

inline Value routed_experts(const Layer& layer, Value x, const ExpertsOptions& options = {}) {
  return run_experts(layer, x, route(layer, x, options), options);
}

// What the layer's tensors make it: routed experts, with a shared one or without, or a dense gated layer.
Value experts_or_dense(const Layer& layer, Value x, const ExpertsOptions& options = {});

}  // namespace suri
