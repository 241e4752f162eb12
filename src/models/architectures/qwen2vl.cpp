// The text side of Qwen2-VL and Qwen2.5-VL: a Qwen2 whose positions have three axes.
#include "models/architecture.h"

namespace suri {
namespace {

void qwen2vl(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .sectioned = true});
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_qwen2vl(Importer& hf) {
  hf.unwrap_language_model();
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 1e6});
  import_rope_sections(hf, {16, 24, 24}, false);
  import_optional_window(hf, 80);
}

void export_qwen2vl(Exporter& gguf) { assume_epsilon(gguf, "attention.layer_norm_rms_epsilon", 0); }

}  // namespace

extern const Architecture kQwen2Vl = {"qwen2vl",
                                      qwen2vl,
                                      {"qwen2_vl", "qwen2_vl_text", "qwen2_5_vl", "qwen2_5_vl_text"},
                                      import_qwen2vl,
                                      export_qwen2vl};

}  // namespace suri
