// The first Ling: a Llama with experts beside shared ones.
#include "models/architecture.h"

namespace suri {
namespace {

void bailingmoe(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kPairs});
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x), {.normalise = false});
  }
  model.logits(model.rms_norm("output_norm", x));
}

}  // namespace

extern const Architecture kBailingMoe = {"bailingmoe", bailingmoe};

}  // namespace suri
