// Gemma 3n. It has several streams side by side (AltUp). A layer runs on the first alone; the others are
// predicted before it, and corrected by what it found.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/architecture.h"

namespace suri {
namespace {

constexpr op::MatchLength kMatchLength{1e-5F};

// A learned product of the token's "modalities", which are few and small.
Value altup_weights(const Layer& layer, const char* name, Value x, int streams, int64_t count) {
  const Value normed = layer.rms_norm("altup_router_norm", x) * (1 / static_cast<float>(x.width()));
  const Value modalities =
      activate(Activation::kTanh, layer.linear("altup_router", normed, streams, Precision::kFull));
  return layer.linear(name, modalities, count, Precision::kFull);
}

// In the first layers, only the gates that stand out from their row count.
Value sparse_ffn(const Layer& layer, Value x, Activation function) {
  const Settings& settings = layer.settings();
  const double deviations =
      settings.layer_value(settings.full_key("activation_sparsity_scale"), layer.index()).value_or(-HUGE_VAL);
  if (!std::isfinite(deviations)) return gated_ffn(layer, x, function);
  const Value gates = layer.linear("ffn_gate", x, kAnySize);
  const Value up = layer.linear("ffn_up", x, gates.width());
  const Value kept = layer.graph().add(op::KeepOutliers{static_cast<float>(deviations)}, {gates});
  return layer.linear("ffn_down", gate(function, kept, up), x.width());
}

Value gemma3n_layer(const Layer& layer, Value x, SharingAttention& attention, Activation function) {
  const Value normed = layer.rms_norm("attn_norm", x);
  const Value narrow = layer.linear("laurel_l", normed, kAnySize, Precision::kHigh);
  const Value laurel = normed + layer.rms_norm("laurel_post_norm",
                                               layer.linear("laurel_r", narrow, x.width(), Precision::kHigh));
  x = (x + layer.rms_norm("post_attention_norm", attention(layer, normed)) + laurel) *
      (1 / std::numbers::sqrt2_v<float>);
  return x + layer.rms_norm("post_ffw_norm", sparse_ffn(layer, layer.rms_norm("ffn_norm", x), function));
}

void gemma3n(ModelBuilder& model) {
  ProgramBuilder& graph = model.graph();
  if (model.settings().count_or_zero("altup.active_idx") != 0)
    throw UnsupportedError("{} must be 0", model.settings().full_key("altup.active_idx"));
  const Activation function = ffn_activation(model, Activation::kGeluTanh);
  const int streams = model.settings().count("altup.num_inputs", 4);
  const Value embedding = scaled_embedding(model);
  const int width = embedding.width();
  const LayerInputs inputs(model, embedding);
  if (inputs.empty())
    throw FormatError("the key {} is missing", model.settings().full_key("embedding_length_per_layer_input"));
  SharingAttention attention(model, 5);

  const Tensor spread = model.tensor("altup_proj.weight", {width, width, streams - 1}, Precision::kHigh);
  const Value others =
      graph.add(op::MatMul{graph.add_weight(reshape(spread, {width, spread.rows()}))}, {embedding});
  Value all = join(embedding, graph.add(kMatchLength, {others, embedding}));
  std::vector<float> all_but_first(streams, 1);
  all_but_first[0] = 0;
  for (const Layer& layer : model.layers()) {
    all += graph.add(op::Mix{streams}, {all, altup_weights(layer, "altup_predict_coef", slice(all, 0, width),
                                                           streams, int64_t{streams} * streams)});
    const Value predicted = slice(all, 0, width);
    const Value found = gemma3n_layer(layer, predicted, attention, function);
    all += graph.add(op::Mix{}, {found - predicted,
                                 altup_weights(layer, "altup_correct_coef", found, streams, streams) + 1});
    const Value first = slice(all, 0, width) * layer.constant("altup_correct_scale.weight", width);
    all += graph.add(op::Mix{}, {inputs.gated_by(layer, first, function), layer.constant(all_but_first)});
  }
  const Value first = slice(all, 0, width);
  const WeightId gather =
      model.weight("altup_unembd_proj.weight", {width, width, streams - 1}, Precision::kHigh);
  const Value rest = graph.add(
      kMatchLength, {graph.add(op::HeadMatMul{gather}, {slice(all, width, others.width())}), first});
  const Value mean =
      graph.add(op::Mix{streams},
                {join(first, rest), model.constant(std::vector(streams, 1 / static_cast<float>(streams)))});
  model.logits(model.rms_norm("output_norm", mean),
               {.softcap = model.settings().number("final_logit_softcapping", 30)});
}

// How many deviations above the mean leave this share of a normal distribution below them.
double normal_quantile(double share) {
  if (share <= 0) return -HUGE_VAL;
  double point = 0;
  for (int halving = 0; halving < 52; ++halving)
    point += std::ldexp(std::erfc(-point / std::numbers::sqrt2) / 2 < share ? 4 : -4, -halving);
  return point;
}

void import_sparsity(Importer& hf) {
  const int64_t layers = std::min<int64_t>(hf.count("num_hidden_layers"), kMaxLayers);
  std::vector<double> shares(layers);
  if (layers > 10) std::fill_n(shares.begin(), 10, 0.95);
  const MetaValue* given = hf.config().find_value("activation_sparsity_pattern");
  if (const auto* whole = std::get_if<std::vector<int64_t>>(given))
    shares.assign(whole->begin(), whole->end());
  if (const auto* reals = std::get_if<std::vector<double>>(given)) shares = *reals;
  std::ranges::transform(shares, shares.begin(), normal_quantile);
  hf.set("activation_sparsity_scale", std::move(shares));
}

void import_gemma3n(Importer& hf) {
  hf.unwrap_language_model();
  hf.assume({{"head_dim", 256},
             {"sliding_window", 512},
             {"max_position_embeddings", 32768},
             {"num_kv_shared_layers", 15},
             {"altup_num_inputs", 4}});
  hf.assume_unless_null("final_logit_softcapping", 30.0);
  hf.require("altup_correct_scale", true);
  import_gemma(hf, 1e6);
  import_layer_inputs(hf);
  import_sparsity(hf);
  hf.copy("altup.active_idx", "altup_active_idx");
  hf.copy("altup.num_inputs", "altup_num_inputs");
  hf.stack_experts("altup_projections.*", "altup_proj", hf.count("altup_num_inputs") - 1);
  hf.stack_experts("altup_unembed_projections.*", "altup_unembd_proj", hf.count("altup_num_inputs") - 1);
  hf.rename("layers.#.altup.correct_output_scale", "blk.#.altup_correct_scale.weight");
  hf.rename("layers.#.altup.correction_coefs", "blk.#.altup_correct_coef");
  hf.rename("layers.#.altup.prediction_coefs", "blk.#.altup_predict_coef");
  hf.rename("layers.#.altup.modality_router", "blk.#.altup_router");
  hf.rename("layers.#.altup.router_norm", "blk.#.altup_router_norm");
  hf.rename("layers.#.laurel.linear_left", "blk.#.laurel_l");
  hf.rename("layers.#.laurel.linear_right", "blk.#.laurel_r");
  hf.rename("layers.#.laurel.post_laurel_norm", "blk.#.laurel_post_norm");
}

// llama.cpp has the published models' settings built in.
void export_gemma3n(Exporter& gguf) {
  export_gemma(gguf, 5);
  export_layer_inputs(gguf);
  // It wants these even in the layers that share a cache, and never uses them there.
  for (const char* name : {"blk.#.attn_k.weight", "blk.#.attn_v.weight", "blk.#.attn_k_norm.weight"}) {
    const Tensor* first = gguf.tensor(name);
    for (int layer = 0; layer < gguf.layers() && first != nullptr; ++layer) {
      if (gguf.tensor(name, layer) == nullptr) gguf.add(name, *first, layer);
    }
  }
  std::vector<double> sparsity(gguf.layers(), -HUGE_VAL);
  std::fill_n(sparsity.begin(), std::min(gguf.layers(), 10), normal_quantile(0.95));
  gguf.assumes("activation_sparsity_scale", std::move(sparsity));
  gguf.assumes("altup.num_inputs", int64_t{4});
  gguf.assumes("attention.shared_kv_layers", int64_t{std::max(gguf.layers() - 20, 0)});
  gguf.assumes("embedding_length_per_layer_input", int64_t{256});
  gguf.assumes("final_logit_softcapping", 30.0);
}

}  // namespace

extern const Architecture kGemma3n = {
    "gemma3n", gemma3n, {"gemma3n", "gemma3n_text"}, import_gemma3n, export_gemma3n};

}  // namespace suri
