#include "models/blocks/feed_forward.h"

namespace suri {
namespace {

Value gated_block(const Layer& layer, Value x, Activation function, const std::string& suffix,
                  int64_t width) {
  const Value gates = layer.linear("ffn_gate" + suffix, x, width);
  const Value hidden = gate(function, gates, layer.linear("ffn_up" + suffix, x, gates.width()));
  return layer.linear("ffn_down" + suffix, hidden, x.width());
}

}  // namespace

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
