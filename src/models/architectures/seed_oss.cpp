// Seed-OSS: a Qwen2 under other names.
#include "models/architecture.h"

namespace suri {
namespace {

void seed_oss(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves});
    x += gated_ffn(layer, layer.rms_norm("post_attention_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_seed_oss(Importer& hf) {
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  import_decoder(hf, {.head_size = 128});
}

void export_seed_oss(Exporter& gguf) { gguf.lacks({"blk.#.attn_output.bias", "blk.#.ffn_down.bias"}); }

}  // namespace

extern const Architecture kSeedOss = {"seed_oss", seed_oss, {"seed_oss"}, import_seed_oss, export_seed_oss};

}  // namespace suri
