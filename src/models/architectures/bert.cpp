// BERT, RoBERTa and XLM-RoBERTa: an encoder with learned positions and segments, and a layer norm after each
// block.
#include "graph/op_width.h"
#include "models/architecture.h"

namespace suri {
namespace {

void bert(ModelBuilder& model) {
  const Activation function = ffn_activation(model, Activation::kGeluErf);
  Value x = model.embed("token_embd");
  if (model.has("token_types")) x += model.embed_segments("token_types");
  x = model.layer_norm("token_embd_norm", x + model.embed_positions("position_embd"));
  for (const Layer& layer : model.layers()) {
    x = layer.layer_norm("attn_output_norm", x + attention(layer, x, {.causal = false}));
    x = layer.layer_norm("layer_output_norm", x + plain_ffn(layer, x, function));
  }
  model.hidden(x, Pooling::kCls);
}

// RoBERTa counts positions from behind its padding token, and has a pooler of its own in its classifier.
void import_roberta_parts(Importer& hf) {
  const auto padding = hf.config().get<int64_t>("pad_token_id", 1);
  if (padding < -1 || padding >= kMaxWidth) hf.refuse("pad_token_id");
  const int64_t first = padding + 1;
  hf.change("position_embd.weight",
            [first](const Tensor& table) { return slice_rows(table, first, table.rows() - first); });
  hf.rename("classifier.dense", "cls");
  hf.rename("classifier.out_proj", "cls.output");
  hf.drop("lm_head.");
}

void import_bert(Importer& hf) {
  hf.require("position_embedding_type", "absolute");
  hf.require("is_decoder", false);
  import_activation(hf, "hidden_act");
  hf.set("block_count", hf.count("num_hidden_layers", 12));
  hf.set("context_length", hf.count("max_position_embeddings", 512));
  hf.set("embedding_length", hf.count("hidden_size", 768));
  hf.set("feed_forward_length", hf.count("intermediate_size", 3072));
  hf.set("attention.head_count", hf.count("num_attention_heads", 12));
  hf.copy("attention.layer_norm_epsilon", "layer_norm_eps", 1e-12);

  hf.strip_prefix("bert.");
  hf.strip_prefix("roberta.");
  hf.rename("embeddings.word_embeddings", "token_embd");
  hf.rename("embeddings.token_type_embeddings", "token_types");
  hf.rename("embeddings.position_embeddings", "position_embd");
  hf.rename("embeddings.LayerNorm", "token_embd_norm");
  hf.rename("encoder.layer.#.attention.self.query", "blk.#.attn_q");
  hf.rename("encoder.layer.#.attention.self.key", "blk.#.attn_k");
  hf.rename("encoder.layer.#.attention.self.value", "blk.#.attn_v");
  hf.rename("encoder.layer.#.attention.output.dense", "blk.#.attn_output");
  hf.rename("encoder.layer.#.attention.output.LayerNorm", "blk.#.attn_output_norm");
  hf.rename("encoder.layer.#.intermediate.dense", "blk.#.ffn_up");
  hf.rename("encoder.layer.#.output.dense", "blk.#.ffn_down");
  hf.rename("encoder.layer.#.output.LayerNorm", "blk.#.layer_output_norm");
  if (hf.config().get<std::string>("model_type", "").ends_with("roberta")) import_roberta_parts(hf);
  if (import_classifier(hf, "classifier")) hf.rename("pooler.dense", "cls");
  // Heads for other tasks, and buffers that older versions saved.
  for (const char* unused :
       {"pooler.", "cls.", "qa_outputs.", "embeddings.position_ids", "embeddings.token_type_ids"}) {
    hf.drop(unused);
  }
}

void export_bert(Exporter& gguf) {
  gguf.set("attention.causal", false);
  gguf.set("context_length", gguf.tensor("position_embd.weight")->rows());
  assume_activation(gguf, Activation::kGeluTanh);
}

}  // namespace

extern const Architecture kBert = {
    "bert", bert, {"bert", "roberta", "xlm-roberta"}, import_bert, export_bert};

}  // namespace suri
