#pragma once

#include "models/model_builder.h"

namespace suri {

// An architecture's defaults; the model's own keys come first.
struct ExpertsOptions {
  Activation function = Activation::kSilu;
  op::Route::Gating gating = op::Route::Gating::kSoftmax;
  bool normalise = true;
};

inline bool has_experts(const Layer& layer) { return layer.has("ffn_gate_inp"); }

// The router ffn_gate_inp and the gated experts that it chooses among.
Value routed_experts(const Layer& layer, Value x, const ExpertsOptions& options = {});

}  // namespace suri
