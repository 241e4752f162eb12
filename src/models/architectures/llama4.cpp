// Llama 4: rotated layers see only their own chunk of the text. Every fourth sees all of it, without rope.
#include "models/architecture.h"

namespace suri {
namespace {

Value llama4_attention(const Layer& layer, Value x) {
  const Settings& settings = layer.settings();
  // GGUF states none of this. A window of 0 marks a model without chunks, and Maverick has 128 experts.
  const bool has_chunks = settings.find<int64_t>("attention.sliding_window") != 0;
  const int chunk = has_chunks ? settings.count("attention.chunk_size", 8192) : 0;
  const bool normalises = settings.flag("attention.qk_norm", settings.count_or_zero("expert_count") != 128);
  Heads heads = project_heads(layer, x);
  if (!layer.is_in_pattern("rope.layer_pattern", has_chunks ? 4 : 0)) {
    heads.queries =
        sharpen_by_position(layer, heads.queries, {.factor = 0.1F, .interval = 8192, .offset = 1});
    return finish_attention(layer, heads, x.width());
  }
  const int size = heads.shape.rows.key_size;
  rotate_heads(heads, RopeStyle::kPairs, rope_angles(layer, size));
  if (normalises) {
    heads.queries = layer.plain_rms_norm(heads.queries, size);
    heads.keys = layer.plain_rms_norm(heads.keys, size);
  }
  return finish_attention(layer, heads, x.width(),
                          chunk > 0 ? Retention{Retention::Kind::kChunk, chunk} : Retention{});
}

void llama4(ModelBuilder& model) {
  model.settings().number("attention.temperature_scale",
                          0);  // though there may be no layer that it applies to
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += llama4_attention(layer, layer.rms_norm("attn_norm", x));
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x),
                          {.gating = op::Route::Gating::kSigmoid, .normalise = false, .weighs_input = true});
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_llama4(Importer& hf) {
  hf.unwrap_language_model();
  hf.assume({{"no_rope_layer_interval", 4}, {"num_experts_per_tok", 1}, {"num_local_experts", 16}});
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 5e5, .head_size = 128});
  import_rotated_layers(hf);
  hf.assume_unless_null("attention_chunk_size", int64_t{8192});
  hf.copy("attention.chunk_size", "attention_chunk_size");
  if (!hf.config().contains("attention_chunk_size")) hf.set("attention.sliding_window", int64_t{0});
  hf.copy("attention.qk_norm", "use_qk_norm", true);
  hf.copy("attention.temperature_scale", "attn_scale");
  hf.copy("attention.temperature_length", "floor_scale");
  const MetaValue* tunes = hf.config().find_value("attn_temperature_tuning");  // early configs have a number
  if (tunes != nullptr && (*tunes == MetaValue(false) || *tunes == MetaValue(int64_t{0})))
    hf.set("attention.temperature_scale", 0.0);

  hf.set("feed_forward_length", hf.count("intermediate_size_mlp", 16384));
  for (const char* part : {"gate", "up", "down"})
    hf.rename(fmt::format("layers.#.feed_forward.{}_proj", part), fmt::format("blk.#.ffn_{}", part));
  import_experts(hf, "feed_forward", hf.count("num_local_experts"));
  import_shared_expert(hf, "layers.#.feed_forward.shared_expert");
  hf.rename("layers.#.feed_forward.router", "blk.#.ffn_gate_inp");
  for (const char* name : {"blk.#.ffn_gate_up_exps.weight", "blk.#.ffn_down_exps.weight"})
    hf.change(name, transpose);
}

void export_llama4(Exporter& gguf) {
  const int64_t period = gguf.find("attention.chunk_size") != nullptr ? 4 : 0;
  export_period(gguf, "rope.layer_pattern", period);
  export_expert_step(gguf, 0);
  gguf.assumes("rope.layer_pattern", period);
  gguf.assumes("attention.chunk_size", int64_t{8192});
  gguf.assumes("attention.qk_norm", gguf.count("expert_count") != 128);
  gguf.assumes("attention.temperature_scale", 0.1);
  gguf.assumes("attention.temperature_length", int64_t{8192});
}

}  // namespace

extern const Architecture kLlama4 = {
    "llama4", llama4, {"llama4", "llama4_text"}, import_llama4, export_llama4};

}  // namespace suri
