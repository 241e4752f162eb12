// Llama and its kin: Mistral, Mixtral, SmolLM, TinyLlama, Yi.
#include "models/architecture.h"

namespace suri {
namespace {

void llama(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kPairs});
    const Value normed = layer.rms_norm("ffn_norm", x);
    x += has_experts(layer) ? routed_experts(layer, normed) : gated_ffn(layer, normed, Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_llama(Importer& hf) {
  const auto model_type = hf.config().get<std::string>("model_type", "llama");
  const bool mixtral = model_type == "mixtral";
  import_decoder(hf, mixtral ? DecoderDefaults{.epsilon = 1e-5, .rope_base = 1e6} : DecoderDefaults{});
  if (model_type != "llama") hf.copy("attention.sliding_window", "sliding_window");
  if (mixtral) import_experts(hf, "block_sparse_moe", hf.count("num_local_experts"), {"w1", "w3", "w2"});
  import_paired_rope(hf);
}

}  // namespace

extern const Architecture kLlama = {"llama", llama, {"llama", "mistral", "mixtral"}, import_llama};

}  // namespace suri
