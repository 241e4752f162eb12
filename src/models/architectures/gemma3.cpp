// Gemma 3: five window layers to each full one, with norms before and after every block.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

// GGUF does not state the scale of the scores. Only the 27B model departs from its head size, 128, for its
// width over its heads, 168. It is known by its depth or by its width.
std::optional<float> gemma3_score_scale(const Settings& settings) {
  const int width = settings.count("embedding_length");
  if (settings.count("block_count") != 62 && width != 5376) return std::nullopt;
  return std::sqrt(static_cast<float>(settings.count("attention.head_count")) / static_cast<float>(width));
}

void gemma3(ModelBuilder& model) {
  const AttentionOptions options{.rope = RopeStyle::kHalves,
                                 .qk_norm = true,
                                 .scale = gemma3_score_scale(model.settings()),
                                 .window = {.full_every = 6, .own_rope = true}};
  sandwich_decoder(model, options, 0);
}

void import_gemma3(Importer& hf) {
  hf.unwrap_language_model();
  hf.assume({{"hidden_size", 2304},
             {"intermediate_size", 9216},
             {"num_hidden_layers", 26},
             {"num_attention_heads", 8},
             {"num_key_value_heads", 4},
             {"head_dim", 256},
             {"max_position_embeddings", 131072},
             {"sliding_window", 4096}});
  // transformers ignores this cap for Gemma 3 and other engines apply it, so its meaning is in doubt.
  if (hf.config().contains("attn_logit_softcapping")) hf.refuse("attn_logit_softcapping");
  import_gemma(hf, 1e6);
  import_early_gemma(hf);
}

void export_gemma3(Exporter& gguf) {
  export_gemma(gguf, 6);
  assume_score_scale(gguf, 62);
}

}  // namespace

extern const Architecture kGemma3 = {
    "gemma3", gemma3, {"gemma3", "gemma3_text"}, import_gemma3, export_gemma3};

}  // namespace suri
