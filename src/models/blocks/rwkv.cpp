#include "models/blocks/rwkv.h"

#include "base/error.h"

namespace suri {

Value token_shift(const Layer& layer, Value x) {
  std::vector<float> taps(size_t{2} * x.width(), 1);
  for (size_t own = 1; own < taps.size(); own += 2) taps[own] = -1;
  ProgramBuilder& graph = layer.graph();
  return graph.add(op::Convolve{graph.add_block(x.width()),
                                graph.add_weight(tensor_from_floats("token shift", {2, x.width()}, taps))},
                   {x});
}

Value shifted(const Layer& layer, Value x, Value shift, std::span<const float> shares) {
  return x + shift * layer.constant(shares);
}

// Older files have a tensor for each.
std::vector<float> time_mix_shares(const Layer& layer, std::string_view letters, int index) {
  const int64_t width = layer.count("embedding_length");
  if (!layer.has("time_mix_lerp_fused"))
    return layer.floats(fmt::format("time_mix_lerp_{}.weight", letters[index]), width);
  const std::vector<float> all = layer.floats("time_mix_lerp_fused.weight", width * std::ssize(letters));
  return {all.begin() + index * width, all.begin() + (index + 1) * width};
}

Value low_rank(const Layer& layer, const std::string& name, Value x, Activation function) {
  return layer.linear(name + "2", activate(function, layer.linear(name + "1", x, kAnySize, Precision::kFull)),
                      x.width(), Precision::kFull);
}

op::Wkv add_wkv(const Layer& layer) {
  const int head_size = layer.count("wkv.head_size");
  return {layer.graph().add_block(int64_t{head_size} * layer.count("embedding_length")), head_size};
}

Value own_token_bonus(const Layer& layer, const std::string& weights, Value r, Value k, Value v) {
  return v * layer.graph().add(op::Sum{layer.count("wkv.head_size")},
                               {r * k * layer.constant(weights, r.width())});
}

Value norm_each_head(const Layer& layer, Value x) {
  constexpr float kEpsilon = 64e-5F;
  return layer.graph().add(
      op::Norm{op::Norm::Kind::kLayer, layer.count("wkv.head_size"), kEpsilon,
               layer.weight("time_mix_ln.weight", {x.width()}), layer.bias("time_mix_ln", x.width())},
      {x});
}

Value channel_mix(const Layer& layer, Value x) {
  const Value shift = token_shift(layer, x);
  const auto input = [&](const char* shares) {
    return shifted(layer, x, shift, layer.floats(shares, x.width()));
  };
  const Value hidden =
      activate(Activation::kReluSquared,
               layer.linear("channel_mix_key", input("channel_mix_lerp_k.weight"), kAnySize));
  const Value result = layer.linear("channel_mix_value", hidden, x.width());
  if (!layer.has("channel_mix_receptance")) return result;
  return gate(Activation::kSigmoid,
              layer.linear("channel_mix_receptance", input("channel_mix_lerp_r.weight"), x.width()), result);
}

}  // namespace suri
