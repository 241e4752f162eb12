// T5 and Flan-T5: an encoder and a decoder with relative position buckets, or the encoder alone.
#include <cmath>

#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

Value t5_ffn(const Layer& layer, Value x) {
  return layer.has("ffn_gate") ? gated_ffn(layer, x, ffn_activation(layer, Activation::kGeluTanh))
                               : plain_ffn(layer, x, ffn_activation(layer, Activation::kRelu));
}

Value t5_encode(ModelBuilder& model) {
  const Layers layers = model.layers("enc.blk");
  Value x = model.embed("token_embd");
  for (const Layer& layer : layers) {
    x += relative_attention(layer, layers[0], layer.rms_norm("attn_norm", x), Direction::kBothWays);
    x += t5_ffn(layer, layer.rms_norm("ffn_norm", x));
  }
  x = model.rms_norm("enc.output_norm", x);
  model.hidden(x, Pooling::kLast);
  return x;
}

void t5encoder(ModelBuilder& model) {
  t5_encode(model);
  model.skip("output.");
}

void t5(ModelBuilder& model) {
  if (!model.has("dec.output_norm")) return t5encoder(model);
  const Value encoded = t5_encode(model);
  const bool own_depth = model.settings().count_or_zero("decoder_block_count") > 0;
  const Layers layers = model.layers("dec.blk", own_depth ? "decoder_block_count" : "block_count");
  std::vector<StateId> sources(layers.size());
  for (const Layer& layer : layers) sources[layer.index()] = store_source(layer, encoded);
  model.end_source();

  model.skip("dec.blk.0.cross_attn_rel_b.");  // in the first checkpoints, and never used
  Value x = model.embed("token_embd");
  for (const Layer& layer : layers) {
    x += relative_attention(layer, layers[0], layer.rms_norm("attn_norm", x), Direction::kBackward);
    x += cross_attention(layer, layer.rms_norm("cross_attn_norm", x), sources[layer.index()]);
    x += t5_ffn(layer, layer.rms_norm("ffn_norm", x));
  }
  // The first T5 ties its output to the embedding and scales it down; later ones do neither.
  const bool scaled = model.settings().flag("scaled_output", !model.has("output"));
  model.reply_logits(model.rms_norm("dec.output_norm", x),
                     {.scale = scaled ? 1 / std::sqrt(static_cast<float>(x.width())) : 1});
}

void import_t5_attention(Importer& hf, const std::string& block, const std::string& module,
                         const std::string& to) {
  hf.rename(block + ".layer_norm", to + "_norm");
  const std::string from = block + "." + module;
  for (const std::string part : {"q", "k", "v", "o"})
    hf.rename(fmt::format("{}.{}", from, part), fmt::format("{}_{}", to, part));
  hf.rename(from + ".relative_attention_bias", to + "_rel_b");
}

void import_t5_ffn(Importer& hf, const std::string& block, const std::string& to) {
  hf.rename(block + ".layer_norm", to + "_norm");
  hf.rename(block + ".DenseReluDense.wi", to + "_up");
  hf.rename(block + ".DenseReluDense.wi_0", to + "_gate");
  hf.rename(block + ".DenseReluDense.wi_1", to + "_up");
  hf.rename(block + ".DenseReluDense.wo", to + "_down");
}

void import_t5(Importer& hf) {
  // "gated-NAME" or "NAME"; the tensors show the gate.
  const auto kind = hf.config().get<std::string>("feed_forward_proj", "relu");
  hf.assume({{"dense_act_fn", kind == "gated-gelu" ? "gelu_new" : kind.substr(kind.rfind('-') + 1)}});
  import_activation(hf, "dense_act_fn");
  hf.set("block_count", hf.count("num_layers", 6));
  hf.copy("decoder_block_count", "num_decoder_layers");
  hf.set("context_length", hf.count("n_positions", 512));
  hf.set("embedding_length", hf.count("d_model", 512));
  hf.set("feed_forward_length", hf.count("d_ff", 2048));
  hf.set("attention.head_count", hf.count("num_heads", 8));
  hf.set("attention.key_length", hf.count("d_kv", 64));
  hf.set("attention.value_length", hf.count("d_kv", 64));
  hf.copy("attention.layer_norm_rms_epsilon", "layer_norm_epsilon", 1e-6);
  hf.copy("attention.relative_buckets_count", "relative_attention_num_buckets");
  hf.copy("attention.relative_max_distance", "relative_attention_max_distance");
  const auto start = hf.config().get("decoder_start_token_id", hf.config().get<int64_t>("pad_token_id", 0));
  hf.set("decoder_start_token_id", hf.generation_config().get("decoder_start_token_id", start));
  // transformers 5 calls every T5 tied, and uses lm_head all the same where it is stored.
  hf.copy("scaled_output", "scale_decoder_outputs", hf.config().get("tie_word_embeddings", true));
  hf.rename("lm_head", "output");

  for (const char* copy : {"decoder.embed_tokens", "encoder.embed_tokens", "shared"})
    hf.rename(copy, "token_embd");
  import_t5_attention(hf, "encoder.block.#.layer.0", "SelfAttention", "enc.blk.#.attn");
  import_t5_ffn(hf, "encoder.block.#.layer.1", "enc.blk.#.ffn");
  hf.rename("encoder.final_layer_norm", "enc.output_norm");
  import_t5_attention(hf, "decoder.block.#.layer.0", "SelfAttention", "dec.blk.#.attn");
  import_t5_attention(hf, "decoder.block.#.layer.1", "EncDecAttention", "dec.blk.#.cross_attn");
  import_t5_ffn(hf, "decoder.block.#.layer.2", "dec.blk.#.ffn");
  hf.rename("decoder.final_layer_norm", "dec.output_norm");
}

void export_t5(Exporter& gguf) {
  gguf.set("attention.relative_buckets_count", gguf.tensor("enc.blk.0.attn_rel_b.weight")->rows());
  gguf.assumes("attention.relative_max_distance", int64_t{128});
  assume_activation(gguf,
                    gguf.tensor("enc.blk.0.ffn_gate.weight") ? Activation::kGeluTanh : Activation::kRelu);
  if (gguf.tensor("dec.output_norm.weight") == nullptr) return gguf.rename_architecture("t5encoder");
  if (gguf.count("decoder_block_count") > gguf.layers())
    gguf.cannot("load a decoder that is deeper than the encoder");
  // llama.cpp never scales the output, so the last gains take the factor over.
  if (*gguf.find("scaled_output") == MetaValue(true)) {
    const float scale = 1 / std::sqrt(static_cast<float>(gguf.count("embedding_length")));
    gguf.change("dec.output_norm.weight", [&](const Tensor& gains) {
      return map_values(gains, [scale](float gain) { return gain * scale; });
    });
  }
  gguf.set("scaled_output", false);
}

}  // namespace

extern const Architecture kT5 = {"t5", t5, {"t5"}, import_t5, export_t5};
extern const Architecture kT5Encoder = {"t5encoder", t5encoder};

}  // namespace suri
