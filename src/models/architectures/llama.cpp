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

// LLaVA's text_config leaves out whatever the 7B models have.
void assume_7b_sizes(Importer& hf, bool is_mistral) {
  hf.assume({{"hidden_size", 4096},
             {"intermediate_size", is_mistral ? 14336 : 11008},
             {"num_hidden_layers", 32},
             {"num_attention_heads", 32}});
  if (!is_mistral) return;
  hf.assume({{"num_key_value_heads", 8}, {"max_position_embeddings", 131072}});
  hf.assume_unless_null("sliding_window", 4096);
}

void import_llama(Importer& hf) {
  const auto model_type = hf.config().get<std::string>("model_type", "llama");
  const bool mixtral = model_type == "mixtral";
  if (hf.is_unwrapped() && !mixtral) assume_7b_sizes(hf, model_type == "mistral");
  import_decoder(hf, mixtral ? DecoderDefaults{.epsilon = 1e-5, .rope_base = 1e6} : DecoderDefaults{});
  if (model_type != "llama") hf.copy("attention.sliding_window", "sliding_window");
  if (mixtral) import_experts(hf, "block_sparse_moe", hf.count("num_local_experts"), {"w1", "w3", "w2"});
  import_paired_rope(hf);
}

}  // namespace

extern const Architecture kLlama = {"llama", llama, {"llama", "mistral", "mixtral"}, import_llama};

}  // namespace suri
