#pragma once

#include "models/model_builder.h"

namespace suri {

// What RWKV-6 and RWKV-7 share.

// The previous token's row minus this one's.
Value token_shift(const Layer& layer, Value x);

// x moved towards the previous token, by a learned share for each channel.
Value shifted(const Layer& layer, Value x, Value shift, std::span<const float> shares);

// The `index`th of the shares for the inputs of the time mix, which are called by these `letters`.
std::vector<float> time_mix_shares(const Layer& layer, std::string_view letters, int index);

// NAME2 f(NAME1 x)
Value low_rank(const Layer& layer, const std::string& name, Value x, Activation function);

op::Wkv add_wkv(const Layer& layer);

// For each head, v times the sum of r, k and these weights: what a token adds to its own output.
Value own_token_bonus(const Layer& layer, const std::string& weights, Value r, Value k, Value v);

Value norm_each_head(const Layer& layer, Value x);

// With a gate, if the layer has one.
Value channel_mix(const Layer& layer, Value x);

}  // namespace suri
