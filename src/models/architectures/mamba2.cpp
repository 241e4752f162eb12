// Mamba-2 and Codestral Mamba: a scan by heads in each layer, and no attention.
#include "models/architecture.h"

namespace suri {
namespace {

void mamba2_model(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += mamba2(layer, layer.rms_norm("attn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_mamba2_model(Importer& hf) {
  hf.require("hidden_act", "silu");
  hf.require("rms_norm", true);
  import_backbone(hf, false);
  hf.set("block_count", hf.count("num_hidden_layers"));
  hf.set("ssm.inner_size", hf.count("expand", 2) * hf.count("hidden_size"));
  hf.set("ssm.time_step_rank", hf.count("num_heads", 128));
  hf.set("ssm.group_count", hf.count("n_groups", 8));
  hf.set("ssm.state_size", hf.count("state_size", 128));
  import_mamba2(hf, "layers.#.mixer", hf.count("n_groups", 8));
}

void export_mamba2_model(Exporter& gguf) {
  gguf.set("attention.head_count", gguf.count("ssm.time_step_rank"));  // llama.cpp refuses 0 here
  assume_usual_mixer(gguf);
}

}  // namespace

extern const Architecture kMamba2 = {
    "mamba2", mamba2_model, {"mamba2"}, import_mamba2_model, export_mamba2_model};

}  // namespace suri
