// Arcee's AFM: a Llama with an ungated squared-ReLU layer.
#include "models/architecture.h"

namespace suri {
namespace {

void arcee(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kPairs});
    x += plain_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kReluSquared);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_arcee(Importer& hf) {
  import_decoder(hf, {.epsilon = 1e-5, .activation = "relu2"});
  import_paired_rope(hf);
}

}  // namespace

extern const Architecture kArcee = {"arcee", arcee, {"arcee"}, import_arcee};

}  // namespace suri
