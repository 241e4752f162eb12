// EXAONE 4: norms only after each block. If it has window layers, the full ones have no rope.
#include "models/architecture.h"

namespace suri {
namespace {

void exaone4(ModelBuilder& model) {
  const bool has_windows = model.settings().count_or_zero("attention.sliding_window") > 0;
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    AttentionOptions options{.qk_norm = true, .window = {.full_every = 4}};
    if (!has_windows || layer_retention(layer, options).forgets()) options.rope = RopeStyle::kHalves;
    x += layer.rms_norm("post_attention_norm", attention(layer, x, options));
    x += layer.rms_norm("post_ffw_norm", gated_ffn(layer, x, Activation::kSilu));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_exaone4(Importer& hf) {
  hf.rename("layers.#.post_attention_layernorm", "blk.#.post_attention_norm");
  hf.rename("layers.#.post_feedforward_layernorm", "blk.#.post_ffw_norm");
  import_decoder(hf, {.epsilon = 1e-5});
  hf.assume_unless_null("sliding_window", int64_t{4096});
  hf.copy("attention.sliding_window", "sliding_window");
  if (import_sliding_layers(hf)) return;
  const MetaValue* pattern = hf.config().find_value("sliding_window_pattern");
  if (pattern != nullptr && *pattern != MetaValue(std::string("LLLG")))
    hf.copy("attention.sliding_window_pattern", "sliding_window_pattern");
}

// llama.cpp gives windows only to the 32B model, which it knows by its depth.
void export_exaone4(Exporter& gguf) {
  if (gguf.layers() == 64) export_windows(gguf, 4);
}

}  // namespace

extern const Architecture kExaone4 = {"exaone4", exaone4, {"exaone4"}, import_exaone4, export_exaone4};

}  // namespace suri
