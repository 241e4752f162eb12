#include "models/blocks/feed_forward.h"

#include "base/error.h"
#include "models/activation_names.h"

namespace suri {
namespace {

// Without the key, the tensors decide.
int64_t ffn_width(const Layer& layer) {
  const int declared = layer.settings().count_or_zero("feed_forward_length", layer.index());
  return declared > 0 ? declared : kAnySize;
}

Value plain_block(const Layer& layer, Value x, Activation function, const std::string& suffix,
                  int64_t width) {
  return layer.linear("ffn_down" + suffix, activate(function, layer.linear("ffn_up" + suffix, x, width)),
                      x.width());
}

Value gated_block(const Layer& layer, Value x, Activation function, const std::string& suffix,
                  int64_t width) {
  const Value gates = layer.linear("ffn_gate" + suffix, x, width);
  const Value hidden = gate(function, gates, layer.linear("ffn_up" + suffix, x, gates.width()));
  return layer.linear("ffn_down" + suffix, hidden, x.width());
}

}  // namespace

Activation ffn_activation(const Scope& scope, Activation usual) {
  const auto name = scope.settings().find<std::string>(kActivationKey);
  if (!name) return usual;
  if (const std::optional<Activation> function = find_activation(*name)) return *function;
  throw UnsupportedError("{} = {} is not supported", scope.settings().full_key(kActivationKey), quote(*name));
}

Value plain_ffn(const Layer& layer, Value x, Activation function) {
  return plain_block(layer, x, function, "", ffn_width(layer));
}

Value gated_ffn(const Layer& layer, Value x, Activation function) {
  return gated_block(layer, x, function, "", ffn_width(layer));
}

Value fused_gated_ffn(const Layer& layer, Value x, Activation function) {
  const int64_t width = layer.count("feed_forward_length");
  const std::vector<Value> parts = layer.split_linear("ffn_up", x, {width, width});
  return layer.linear("ffn_down", gate(function, parts[0], parts[1]), x.width());
}

// Converters disagree on whether its key gives the width of one shared expert or of all, so the tensor
// decides.
Value shared_expert(const Layer& layer, Value x, Activation function) {
  const Value result =
      (layer.has("ffn_gate_shexp") ? gated_block : plain_block)(layer, x, function, "_shexp", kAnySize);
  if (!layer.has("ffn_gate_inp_shexp")) return result;
  return result * activate(Activation::kSigmoid, layer.linear("ffn_gate_inp_shexp", x, 1, Precision::kFull));
}

}  // namespace suri
