// Qwen2 and Qwen2.5: a Llama with biases on its queries, keys and values.
#include "models/architecture.h"

namespace suri {
namespace {

void qwen2(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves});
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_qwen2(Importer& hf) {
  import_decoder(hf);
  import_optional_window(hf, 28);
}

}  // namespace

extern const Architecture kQwen2 = {"qwen2", qwen2, {"qwen2"}, import_qwen2};

}  // namespace suri
