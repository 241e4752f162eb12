#include "models/blocks/feed_forward.h"

#include "base/error.h"
#include "models/activation_names.h"

namespace suri {
namespace {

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
  const Value hidden = activate(function, layer.linear("ffn_up", x, layer.count("feed_forward_length")));
  return layer.linear("ffn_down", hidden, x.width());
}

Value gated_ffn(const Layer& layer, Value x, Activation function) {
  return gated_block(layer, x, function, "", layer.count("feed_forward_length"));
}

// Converters disagree on whether its key gives the width of one shared expert or of all, so the tensor
// decides.
Value shared_expert(const Layer& layer, Value x, Activation function) {
  return gated_block(layer, x, function, "_shexp", kAnySize);
}

}  // namespace suri
