// SmallThinker: experts are chosen before the layer's attention, so that a device has time to fetch them.
#include "models/architecture.h"

namespace suri {
namespace {

// With a window, the first of every four layers sees all the text, and has no rope.
AttentionOptions smallthinker_attention(const Layer& layer) {
  const bool sees_all =
      layer.settings().count_or_zero("attention.sliding_window") > 0 && layer.index() % 4 == 0;
  return sees_all ? AttentionOptions{.window = {.full_every = 1}}
                  : AttentionOptions{.rope = RopeStyle::kHalves};
}

void smallthinker(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    const Value routing = route(layer, x);
    x += attention(layer, layer.rms_norm("attn_norm", x), smallthinker_attention(layer));
    x += run_experts(layer, layer.rms_norm("ffn_norm", x), routing, {Activation::kRelu});
  }
  model.logits(model.rms_norm("output_norm", x));
}

}  // namespace

extern const Architecture kSmallThinker = {"smallthinker", smallthinker};

}  // namespace suri
