#pragma once

#include "models/model_builder.h"

// Recurrent layers, which take the place of attention and keep a block of fixed size for each sequence.
namespace suri {

inline bool is_recurrent(const Layer& layer) { return layer.has("ssm_conv1d"); }

// A convolution, the Mamba-2 scan, a gate, and then a norm on each group.
Value mamba2(const Layer& layer, Value x);

// A convolution, the gated delta rule, a norm on each head, and then a gate.
Value gated_delta_net(const Layer& layer, Value x, op::DeltaNet::Sharing usual_sharing);

// Over each channel's last `size` values.
Value causal_convolution(const Layer& layer, const std::string& name, Value x, int64_t size,
                         Activation function);

}  // namespace suri
