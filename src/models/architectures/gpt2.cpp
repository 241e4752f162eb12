// GPT-2: learned positions, layer norms and biases throughout.
#include "models/architecture.h"

namespace suri {
namespace {

void gpt2(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  x += model.embed_positions("position_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.layer_norm("attn_norm", x), {});
    x += plain_ffn(layer, layer.layer_norm("ffn_norm", x), Activation::kGeluTanh);
  }
  model.logits(model.layer_norm("output_norm", x));
}

void import_gpt2(Importer& hf) {
  if (hf.config().get<std::string>("activation_function", "") != "gelu_pytorch_tanh") {
    hf.require("activation_function", "gelu_new");
  }
  hf.require("scale_attn_by_inverse_layer_idx", false);
  if (!hf.config().get("scale_attn_weights", true)) hf.set("attention.scale", 1.0);
  hf.set("block_count", hf.count("n_layer"));
  hf.set("context_length", hf.count("n_positions", 1024));
  hf.set("embedding_length", hf.count("n_embd"));
  hf.set("feed_forward_length", hf.count("n_inner", 4 * hf.count("n_embd")));
  hf.set("attention.head_count", hf.count("n_head"));
  hf.copy("attention.layer_norm_epsilon", "layer_norm_epsilon", 1e-5);

  hf.rename("wte", "token_embd");
  hf.rename("wpe", "position_embd");
  hf.rename("ln_f", "output_norm");
  import_output(hf, true);
  hf.drop("h.#.attn.bias");  // the causal mask
  hf.drop("h.#.attn.masked_bias");
  hf.rename("h.#.ln_1", "blk.#.attn_norm");
  hf.rename("h.#.attn.c_attn", "blk.#.attn_qkv");
  hf.rename("h.#.attn.c_proj", "blk.#.attn_output");
  hf.rename("h.#.ln_2", "blk.#.ffn_norm");
  hf.rename("h.#.mlp.c_fc", "blk.#.ffn_up");
  hf.rename("h.#.mlp.c_proj", "blk.#.ffn_down");
  // Its Conv1D layers keep their matrices the other way round.
  for (const char* name : {"attn_qkv", "attn_output", "ffn_up", "ffn_down"}) {
    hf.change(std::string("blk.#.") + name + ".weight", transpose);
  }
}

}  // namespace

extern const Architecture kGpt2 = {"gpt2", gpt2, {"gpt2"}, import_gpt2};

}  // namespace suri
