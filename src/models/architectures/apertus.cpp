// Apertus: normalised queries and keys, and an ungated layer with the learned activation xIELU.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

// GGUF has its parameters as keys, and a folder as tensors.
float xielu_parameter(const Layer& layer, const std::string& name) {
  if (layer.has_tensor(name)) return layer.floats(name, 1)[0];
  if (const std::optional<double> value = layer.settings().layer_value(name, layer.index()))
    return static_cast<float>(*value);
  throw FormatError("the key {} is missing", name);
}

Value xielu_ffn(const Layer& layer, Value x) {
  const auto softplus = [&](const char* name) {
    const float raw = xielu_parameter(layer, name);
    return std::max(raw, 0.0F) + std::log1p(std::exp(-std::abs(raw)));
  };
  const float slope = xielu_parameter(layer, "xielu.beta");
  const op::Xielu xielu{softplus("xielu.alpha_p"), slope + softplus("xielu.alpha_n"), slope,
                        xielu_parameter(layer, "xielu.eps")};
  return layer.linear(
      "ffn_down", layer.graph().add(xielu, {layer.linear("ffn_up", x, layer.count("feed_forward_length"))}),
      x.width());
}

void apertus(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x), {.rope = RopeStyle::kHalves, .qk_norm = true});
    x += xielu_ffn(layer, layer.rms_norm("ffn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_apertus(Importer& hf) {
  hf.require("post_norm", false);
  assume_rope(hf, "llama3",
              {{"factor", 8.0},
               {"original_max_position_embeddings", 8192},
               {"low_freq_factor", 1.0},
               {"high_freq_factor", 4.0}});
  import_decoder(hf, {.epsilon = 1e-5, .rope_base = 12e6, .activation = "xielu"});
  hf.rename("layers.#.attention_layernorm", "blk.#.attn_norm");
  hf.rename("layers.#.feedforward_layernorm", "blk.#.ffn_norm");
  for (const std::string name : {"alpha_p", "alpha_n", "beta", "eps"})
    hf.rename("layers.#.mlp.act_fn." + name, "blk.#.xielu." + name);
}

void export_apertus(Exporter& gguf) {
  for (const std::string name : {"xielu.alpha_p", "xielu.alpha_n", "xielu.beta", "xielu.eps"}) {
    std::vector<double> values(gguf.layers());
    for (int layer = 0; layer < gguf.layers(); ++layer)
      values[layer] = gguf.tensor("blk.#." + name, layer)->to_floats()[0];
    gguf.metadata().set(name, std::move(values));
    gguf.remove("blk.#." + name);
  }
  export_own_output(gguf);
}

}  // namespace

extern const Architecture kApertus = {"apertus", apertus, {"apertus"}, import_apertus, export_apertus};

}  // namespace suri
