#include "models/export/steps.h"

#include <algorithm>

#include "formats/tensor_views.h"
#include "models/activation_names.h"

namespace suri {
namespace {

constexpr std::string_view kRouterName = "blk.#.ffn_gate_inp.weight";

bool holds_in_each_layer(const Exporter& gguf, const std::function<bool(int layer)>& holds) {
  for (int layer = 0; layer < gguf.layers(); ++layer) {
    if (!holds(layer)) return false;
  }
  return true;
}

}  // namespace

std::vector<int64_t> row_lengths(const Exporter& gguf, std::string_view name) {
  std::vector<int64_t> lengths(gguf.layers());
  for (int layer = 0; layer < gguf.layers(); ++layer) {
    if (const Tensor* tensor = gguf.tensor(name, layer)) lengths[layer] = tensor->columns();
  }
  return lengths;
}

int64_t leading_dense_layers(const Exporter& gguf) {
  int layer = 0;
  while (layer < gguf.layers() && gguf.tensor(kRouterName, layer) == nullptr) ++layer;
  return layer;
}

Tensor reorder_rows(const Tensor& tensor, std::function<int64_t(int64_t)> source_row) {
  const Tensor rows = tensor.shape.size() == 1 ? reshape(tensor, {1, tensor.columns()}) : tensor;
  return reshape(select_rows(rows, rows.rows(), std::move(source_row)), tensor.shape);
}

Tensor part_of_each_group(const Tensor& tensor, int64_t stride, int64_t first, int64_t size) {
  const int64_t groups = tensor.rows() / stride;
  const auto source_row = [=](int64_t row) { return row / size * stride + first + row % size; };
  return reshape(select_rows(tensor, size * groups, source_row), {tensor.columns(), size, groups});
}

void split_fused_experts(Exporter& gguf) {
  constexpr std::string_view kFused = "blk.#.ffn_gate_up_exps.weight";
  for (const int half : {0, 1}) {
    gguf.derive(kFused, half == 0 ? "blk.#.ffn_gate_exps.weight" : "blk.#.ffn_up_exps.weight",
                [&](const Tensor& both) {
                  const int64_t rows = both.shape[1] / 2;
                  return part_of_each_group(both, 2 * rows, half * rows, rows);
                });
  }
  gguf.remove(kFused);
}

void export_own_output(Exporter& gguf) {
  if (gguf.tensor("output.weight") != nullptr) return;
  const MetaValue* tied = gguf.find("tied_output");
  if (tied != nullptr && *tied == MetaValue(false))
    return gguf.cannot("load this model without an output layer");
  gguf.add("output.weight", *gguf.tensor("token_embd.weight"));
}

void export_heads_by_layer(Exporter& gguf) {
  const int64_t heads =
      gguf.count(gguf.find("attention.head_count_kv") ? "attention.head_count_kv" : "attention.head_count");
  std::vector<int64_t> each = row_lengths(gguf, "blk.#.attn_output.weight");
  for (int64_t& count : each) count = count > 0 ? heads : 0;
  gguf.set("attention.head_count_kv", std::move(each));
}

bool export_period(Exporter& gguf, std::string_view key, int64_t usual) {
  const auto* flags = std::get_if<std::vector<int64_t>>(gguf.find(key));
  if (flags == nullptr) return true;
  if (std::ssize(*flags) < gguf.layers()) return false;
  const int64_t first_apart = std::ranges::find(*flags, 0) - flags->begin();
  for (const int64_t period : {usual, first_apart + 1}) {
    const auto fits = [&](int layer) {
      return layer >= gguf.layers() - gguf.count("nextn_predict_layers") ||
             ((*flags)[layer] != 0) == (period == 0 || (layer + 1) % period != 0);
    };
    if (!holds_in_each_layer(gguf, fits)) continue;
    gguf.set(key, period);
    return true;
  }
  return false;
}

void export_windows(Exporter& gguf, int64_t usual_period) {
  gguf.reads("attention.sliding_window");
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  if (!export_period(gguf, kPattern, usual_period))
    return gguf.cannot("follow window layers that come at uneven steps");
  if (gguf.count(kPattern) > gguf.layers()) gguf.cannot("run a model that has only window layers");
}

void export_expert_step(Exporter& gguf, int64_t first) {
  for (int64_t step = 1; step <= gguf.layers(); ++step) {
    const auto fits = [&](int layer) {
      return (gguf.tensor(kRouterName, layer) != nullptr) == (layer >= first && (layer + 1) % step == 0);
    };
    if (holds_in_each_layer(gguf, fits)) return gguf.set("interleave_moe_layer_step", step);
  }
  gguf.cannot("load layers of experts that come at uneven steps");
}

// Its one GELU is within 1e-3 of both of ours.
void assume_activation(Exporter& gguf, Activation function) {
  const auto* name = std::get_if<std::string>(gguf.find(kActivationKey));
  std::optional<Activation> own = name == nullptr ? function : find_activation(*name);
  if (own == Activation::kGeluErf) own = Activation::kGeluTanh;
  if (own != function) gguf.assumes(kActivationKey, std::string());
}

void assume_epsilon(Exporter& gguf, std::string_view key, double epsilon) {
  if (std::max(gguf.number(key), epsilon) > 1e-5) gguf.assumes(key, epsilon);
}

void assume_usual_mixer(Exporter& gguf) {
  gguf.lacks({"blk.#.ssm_in.bias"});
  if (gguf.count("ssm.inner_size") != 2 * gguf.count("embedding_length"))
    gguf.cannot("load a Mamba layer whose expansion is not 2");
}

void assume_plain_experts(Exporter& gguf) {
  gguf.assumes("expert_weights_norm", true);
  if (gguf.tensor("blk.#.ffn_down.weight") != nullptr)
    gguf.cannot("load dense layers among those with experts");
}

int64_t export_latent_sizes(Exporter& gguf) {
  const Tensor* narrowing = gguf.tensor("blk.#.attn_q_a.weight");
  gguf.set("attention.q_lora_rank", narrowing == nullptr ? 0 : narrowing->rows());
  const int64_t value_size =
      gguf.tensor("blk.#.attn_output.weight")->columns() / gguf.count("attention.head_count");
  gguf.set("attention.value_length", value_size);
  assume_epsilon(gguf, "attention.latent_norm_epsilon", gguf.number("attention.layer_norm_rms_epsilon"));
  gguf.lacks({"blk.#.attn_kv_a_mqa.bias"});
  return value_size;
}

}  // namespace suri
