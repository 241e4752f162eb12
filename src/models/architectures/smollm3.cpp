// SmolLM3: a Llama in which every fourth layer has no rope.
#include "models/architecture.h"

namespace suri {
namespace {

void smollm3(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    AttentionOptions options;
    if (layer.is_in_pattern("rope.layer_pattern", 4)) options.rope = RopeStyle::kPairs;
    x += attention(layer, layer.rms_norm("attn_norm", x), options);
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_smollm3(Importer& hf) {
  import_decoder(hf, {.rope_base = 2e6, .tied = true});
  import_paired_rope(hf);
  import_rotated_layers(hf);
  if (!hf.config().get("use_sliding_window", false)) return;
  hf.copy("attention.sliding_window", "sliding_window");
  if (!import_sliding_layers(hf)) hf.refuse("use_sliding_window");
}

void export_smollm3(Exporter& gguf) {
  export_period(gguf, "rope.layer_pattern", 4);
  gguf.assumes("rope.layer_pattern", int64_t{4});
}

}  // namespace

extern const Architecture kSmolLm3 = {"smollm3", smollm3, {"smollm3"}, import_smollm3, export_smollm3};

}  // namespace suri
