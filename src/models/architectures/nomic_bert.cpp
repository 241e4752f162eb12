// Nomic Embed: a BERT with rope in place of learned positions, and a gated layer.
#include "models/architecture.h"

namespace suri {
namespace {

void nomic_bert(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  if (model.has("token_types")) x += model.embed_segments("token_types");
  x = model.layer_norm("token_embd_norm", x);
  for (const Layer& layer : model.layers()) {
    x = layer.layer_norm("attn_output_norm",
                         x + attention(layer, x, {.rope = RopeStyle::kHalves, .causal = false}));
    x = layer.layer_norm("layer_output_norm", x + gated_ffn(layer, x, Activation::kSilu));
  }
  model.hidden(x, Pooling::kCls);
}

// The published configs have GPT-2's names.
void import_nomic_bert(Importer& hf) {
  for (const auto& [key, older] : {std::pair("hidden_size", "n_embd"),
                                   {"num_hidden_layers", "n_layer"},
                                   {"num_attention_heads", "n_head"},
                                   {"layer_norm_eps", "layer_norm_epsilon"},
                                   {"rope_theta", "rotary_emb_base"},
                                   {"max_position_embeddings", "max_trained_positions"}}) {
    hf.also_known_as(key, older);
  }
  hf.require("activation_function", "swiglu");
  for (const char* key : {"prenorm", "causal", "rotary_emb_interleaved", "use_rms_norm", "parallel_block"})
    hf.require(key, false);
  if (hf.config().get("rotary_emb_fraction", 1.0) != 1) hf.refuse("rotary_emb_fraction");
  hf.strip_prefix("bert.");
  hf.strip_prefix("nomic_bert.");
  import_decoder(hf, {.rope_base = 1000});
  hf.copy("attention.layer_norm_epsilon", "layer_norm_eps", 1e-12);
  hf.rename("embeddings.word_embeddings", "token_embd");
  hf.rename("embeddings.token_type_embeddings", "token_types");
  hf.rename("emb_ln", "token_embd_norm");
  hf.rename("encoder.layers.#.attn.Wqkv", "blk.#.attn_qkv");
  hf.rename("encoder.layers.#.attn.out_proj", "blk.#.attn_output");
  hf.rename("encoder.layers.#.norm1", "blk.#.attn_output_norm");
  hf.rename("encoder.layers.#.mlp.fc11", "blk.#.ffn_up");
  hf.rename("encoder.layers.#.mlp.fc12", "blk.#.ffn_gate");
  hf.rename("encoder.layers.#.mlp.fc2", "blk.#.ffn_down");
  hf.rename("encoder.layers.#.norm2", "blk.#.layer_output_norm");
  for (const char* unused : {"pooler.", "cls."}) hf.drop(unused);
}

void export_nomic_bert(Exporter& gguf) { gguf.set("attention.causal", false); }

}  // namespace

extern const Architecture kNomicBert = {
    "nomic-bert", nomic_bert, {"nomic_bert"}, import_nomic_bert, export_nomic_bert};

}  // namespace suri
