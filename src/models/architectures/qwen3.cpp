// Qwen3: a Llama with normalised queries and keys.
#include "models/architecture.h"

namespace suri {
namespace {

void qwen3(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .qk_norm = true});
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_qwen3(Importer& hf) {
  import_decoder(hf, {.head_size = 128});
  import_optional_window(hf, 28);
}

}  // namespace

extern const Architecture kQwen3 = {"qwen3", qwen3, {"qwen3"}, import_qwen3};

}  // namespace suri
