// PLM: latent attention, then an ungated squared-ReLU layer.
#include "models/architecture.h"

namespace suri {
namespace {

void plm(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += latent_attention(layer, layer.rms_norm("attn_norm", x), RopeStyle::kPairs);
    x += plain_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kReluSquared);
  }
  model.logits(model.rms_norm("output_norm", x));
}

}  // namespace

extern const Architecture kPlm = {"plm", plm};

}  // namespace suri
