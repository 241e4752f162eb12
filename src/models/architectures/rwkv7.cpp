// RWKV-7: linear attention that replaces some of what it holds under a key, and reuses the first layer's
// values.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

Value rwkv7_time_mix(const Layer& layer, Value x, std::optional<Value>& first_values) {
  constexpr std::string_view kInputs = "rwkvag";
  ProgramBuilder& graph = layer.graph();
  const int width = x.width();
  const Value shift = token_shift(layer, x);
  const auto input = [&](char letter) {
    return shifted(layer, x, shift, time_mix_shares(layer, kInputs, static_cast<int>(kInputs.find(letter))));
  };
  // A share for each channel, from the tensors time_mix_L0, L1 and L2.
  const auto share = [&](char letter, Activation function) {
    const std::string name = fmt::format("time_mix_{}", letter);
    const Value own = low_rank(layer, name, input(letter), function);
    return activate(Activation::kSigmoid, own + layer.constant(name + "0.weight", width));
  };
  const Value r = layer.linear("time_mix_receptance", input('r'), width);
  Value k = layer.linear("time_mix_key", input('k'), width);
  Value v = layer.linear("time_mix_value", input('v'), width);
  if (first_values) {
    v += (*first_values - v) * share('v', Activation::kIdentity);
  } else {
    first_values = v;
    for (const char* unused : {"time_mix_v0.", "time_mix_v1.", "time_mix_v2."}) layer.skip(unused);
  }
  const Value decays = activate(Activation::kExp, share('w', Activation::kTanh) * -std::exp(-0.5F));
  const Value rates = share('a', Activation::kIdentity);

  const op::Wkv wkv = add_wkv(layer);
  const auto head_size = static_cast<float>(wkv.head_size);
  const op::Norm to_root_length{.size = wkv.head_size, .epsilon = 1e-24F / head_size};
  const Value removed = graph.add(to_root_length, {k * layer.constant("time_mix_k_k.weight", width)}) *
                        (1 / std::sqrt(head_size));
  k += k * layer.constant("time_mix_k_a.weight", width) * (rates + -1);
  Value y = norm_each_head(layer, graph.add(wkv, {r, k, v, decays, removed * -1, removed * rates}));
  y += own_token_bonus(layer, "time_mix_r_k.weight", r, k, v);
  return layer.linear("time_mix_output", y * low_rank(layer, "time_mix_g", input('g'), Activation::kSigmoid),
                      width);
}

void rwkv7(ModelBuilder& model) {
  std::optional<Value> first_values;
  Value x = model.layer_norm("token_embd_norm", model.embed("token_embd"));
  for (const Layer& layer : model.layers()) {
    x += rwkv7_time_mix(layer, layer.layer_norm("attn_norm", x), first_values);
    x += channel_mix(layer, layer.layer_norm("attn_norm_2", x));
  }
  model.logits(model.layer_norm("output_norm", x));
}

}  // namespace

extern const Architecture kRwkv7 = {"rwkv7", rwkv7};

}  // namespace suri
