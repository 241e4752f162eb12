// RWKV-6: linear attention whose decay, and whose mix with the previous token, depend on the token.
#include "models/architecture.h"

namespace suri {
namespace {

Value rwkv6_time_mix(const Layer& layer, Value x) {
  constexpr std::string_view kInputs = "wkvrg";
  ProgramBuilder& graph = layer.graph();
  const int width = x.width();
  const Value shift = token_shift(layer, x);
  const Value probe = shifted(layer, x, shift, layer.floats("time_mix_lerp_x.weight", width));
  const Value hidden =
      activate(Activation::kTanh, layer.linear("time_mix_w1", probe, kAnySize, Precision::kFull));
  const Value own_shares = graph.add(
      op::HeadMatMul{layer.weight("time_mix_w2.weight", {kAnySize, width, std::ssize(kInputs)})}, {hidden});
  const auto input = [&](char letter) {
    const auto index = static_cast<int>(kInputs.find(letter));
    return x + shift * (slice(own_shares, index * width, width) +
                        layer.constant(time_mix_shares(layer, kInputs, index)));
  };
  const Value r = layer.linear("time_mix_receptance", input('r'), width);
  const Value k = layer.linear("time_mix_key", input('k'), width);
  const Value v = layer.linear("time_mix_value", input('v'), width);
  const Value gates = layer.linear("time_mix_gate", input('g'), width);
  const Value own_rates = low_rank(layer, "time_mix_decay_w", input('w'), Activation::kTanh);
  const Value rates = activate(Activation::kExp, own_rates + layer.constant("time_mix_decay.weight", width));
  Value y = graph.add(add_wkv(layer), {r, k, v, activate(Activation::kExp, rates * -1)});
  y += own_token_bonus(layer, "time_mix_first.weight", r, k, v);
  return layer.linear("time_mix_output", gate(Activation::kSilu, gates, norm_each_head(layer, y)), width);
}

void rwkv6(ModelBuilder& model) {
  const int halves_every = model.settings().count_or_zero("rescale_every_n_layers");
  Value x = model.layer_norm("token_embd_norm", model.embed("token_embd"));
  for (const Layer& layer : model.layers()) {
    x += rwkv6_time_mix(layer, layer.layer_norm("attn_norm", x));
    x += channel_mix(layer, layer.layer_norm("attn_norm_2", x));
    if (halves_every > 0 && (layer.index() + 1) % halves_every == 0) x = x * 0.5F;
  }
  model.logits(model.layer_norm("output_norm", x));
}

}  // namespace

extern const Architecture kRwkv6 = {"rwkv6", rwkv6};

}  // namespace suri
