// Gemma 2: window and full layers by turns, with soft caps on the scores and the logits.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

// GGUF does not state the scale of the scores. The 27B model, known by its depth, has its width over its
// heads.
void gemma2(ModelBuilder& model) {
  const Settings& settings = model.settings();
  AttentionOptions options{.rope = RopeStyle::kHalves,
                           .window = {.full_every = 2, .usual_size = 4096},
                           .softcap = settings.number("attn_logit_softcapping", 50)};
  if (settings.count("block_count") == 46)
    options.scale = std::sqrt(static_cast<float>(settings.count("attention.head_count")) /
                              static_cast<float>(settings.count("embedding_length")));
  sandwich_decoder(model, options, 30);
}

void import_gemma2(Importer& hf) {
  hf.assume({{"head_dim", 256}, {"sliding_window", 4096}});
  hf.assume_unless_null("final_logit_softcapping", 30.0);
  hf.assume_unless_null("attn_logit_softcapping", 50.0);
  import_gemma(hf, 10000);
  import_early_gemma(hf);
  hf.copy("attn_logit_softcapping", "attn_logit_softcapping", 0.0);
}

void export_gemma2(Exporter& gguf) {
  export_gemma(gguf, 2);
  assume_score_scale(gguf, 46);
  for (const char* cap : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (gguf.number(cap) == 0) gguf.cannot(fmt::format("do without {}", cap));
  }
}

}  // namespace

extern const Architecture kGemma2 = {"gemma2", gemma2, {"gemma2"}, import_gemma2, export_gemma2};

}  // namespace suri
