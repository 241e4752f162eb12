// dots.llm1: Qwen3's attention, then DeepSeek's experts.
#include "models/architecture.h"

namespace suri {
namespace {

void dots1(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .qk_norm = true});
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x),
                          {.gating = op::Route::Gating::kSigmoid, .normalise = false});
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_dots1(Importer& hf) {
  import_decoder(hf);
  if (import_sliding_layers(hf)) hf.copy("attention.sliding_window", "sliding_window");
  import_deepseek_experts(hf, "mlp", false);
}

void export_dots1(Exporter& gguf) {
  export_own_output(gguf);
  if (gguf.tensor("blk.#.attn_k.weight")->rows() != gguf.tensor("blk.#.attn_q.weight")->rows())
    gguf.cannot("load this architecture with fewer key heads than query heads");
}

}  // namespace

extern const Architecture kDots1 = {"dots1", dots1, {"dots1"}, import_dots1, export_dots1};

}  // namespace suri
