// EXAONE 3: a Llama that rotates halves.
#include "models/architecture.h"

namespace suri {
namespace {

void exaone(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves});
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_exaone(Importer& hf) {
  hf.also_known_as("num_hidden_layers", "num_layers");
  hf.also_known_as("rms_norm_eps", "layer_norm_epsilon");
  hf.also_known_as("hidden_act", "activation_function");
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 5e5});
  hf.rename("wte", "token_embd");
  hf.rename("ln_f", "output_norm");
  hf.rename("h.#.ln_1", "blk.#.attn_norm");
  hf.rename("h.#.ln_2", "blk.#.ffn_norm");
  for (const char* part : {"q", "k", "v"})
    hf.rename(fmt::format("h.#.attn.attention.{}_proj", part), fmt::format("blk.#.attn_{}", part));
  hf.rename("h.#.attn.attention.out_proj", "blk.#.attn_output");
  hf.rename("h.#.mlp.c_fc_0", "blk.#.ffn_gate");
  hf.rename("h.#.mlp.c_fc_1", "blk.#.ffn_up");
  hf.rename("h.#.mlp.c_proj", "blk.#.ffn_down");
}

}  // namespace

extern const Architecture kExaone = {"exaone", exaone, {"exaone"}, import_exaone};

}  // namespace suri
