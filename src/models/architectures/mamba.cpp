// Mamba and Falcon Mamba: a selective scan in each layer, and no attention.
#include "models/architecture.h"

namespace suri {
namespace {

Value selective_scan(const Layer& layer, Value input) {
  ProgramBuilder& graph = layer.graph();
  const int width = layer.count("ssm.inner_size");
  const int state_size = layer.count("ssm.state_size");
  const std::vector<Value> halves = layer.split_linear("ssm_in", input, {width, width});
  const Value x =
      causal_convolution(layer, "ssm_conv1d", halves[0], layer.count("ssm.conv_kernel"), Activation::kSilu);
  std::vector<Value> parts =
      layer.split_linear("ssm_x", x, {layer.count("ssm.time_step_rank"), state_size, state_size});
  if (layer.settings().flag("ssm.dt_b_c_rms", false)) {
    const float epsilon = layer.settings().number("ssm.dt_b_c_rms_epsilon", 1e-6F);
    for (Value& part : parts) part = graph.add(op::Norm{.size = part.width(), .epsilon = epsilon}, {part});
  }
  const op::MambaScan scan{graph.add_block(int64_t{width} * state_size),
                           layer.weight("ssm_a", {state_size, width}), layer.weight("ssm_d", {width})};
  const Value y =
      graph.add(scan, {x, layer.linear("ssm_dt", parts[0], width, Precision::kHigh), parts[1], parts[2]});
  return layer.linear("ssm_out", gate(Activation::kSilu, halves[1], y), input.width());
}

void mamba(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += selective_scan(layer, layer.rms_norm("attn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_mamba_model(Importer& hf) {
  hf.require("hidden_act", "silu");
  hf.also_known_as("hidden_size", "d_model");
  hf.also_known_as("num_hidden_layers", "n_layer");
  import_backbone(hf, true);
  import_mamba(hf, "layers.#.mixer");
  const int64_t width = hf.count("hidden_size");
  const bool has_rank =
      std::get_if<int64_t>(hf.config().find_value("time_step_rank")) != nullptr;  // or "auto"
  hf.set("block_count", hf.count("num_hidden_layers"));
  hf.set("ssm.inner_size", hf.count("intermediate_size", hf.count("expand", 2) * width));
  hf.set("ssm.state_size", hf.count("state_size", 16));
  hf.set("ssm.time_step_rank", has_rank ? hf.count("time_step_rank") : divide_up(width, 16));
  hf.set("ssm.dt_b_c_rms", hf.config().get<std::string>("model_type", "") == "falcon_mamba");
  hf.copy("ssm.dt_b_c_rms_epsilon", "mixer_rms_eps");
}

void export_mamba_model(Exporter& gguf) {
  assume_usual_mixer(gguf);
  assume_epsilon(gguf, "ssm.dt_b_c_rms_epsilon", gguf.number("attention.layer_norm_rms_epsilon"));
}

}  // namespace

extern const Architecture kMamba = {
    "mamba", mamba, {"mamba", "falcon_mamba"}, import_mamba_model, export_mamba_model};

}  // namespace suri
