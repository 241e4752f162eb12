// MiniCPM3: latent attention, with fixed multipliers that GGUF does not state.
#include <cmath>

#include "models/architecture.h"

namespace suri {
namespace {

void minicpm3(ModelBuilder& model) {
  const Settings& settings = model.settings();
  const Layers layers = model.layers();
  const float residual = settings.number("depth_scale", 1.4F) / std::sqrt(static_cast<float>(layers.size()));
  Value x = model.embed("token_embd") * settings.number("embedding_scale", 12);
  for (const Layer& layer : layers) {
    x += latent_attention(layer, layer.rms_norm("attn_norm", x), RopeStyle::kHalves) * residual;
    x += gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu) * residual;
  }
  model.logits(model.rms_norm("output_norm", x),
               {.scale = settings.number("base_width", 256) / static_cast<float>(x.width())});
}

void import_minicpm3(Importer& hf) {
  hf.assume({{"qk_nope_head_dim", 64}, {"qk_rope_head_dim", 32}, {"kv_lora_rank", 256}});
  hf.also_known_as("head_dim", "qk_rope_head_dim");
  import_decoder(hf, {.epsilon = 1e-5, .tied = true});
  import_latent_attention(hf);
  hf.copy("embedding_scale", "scale_emb");
  hf.copy("depth_scale", "scale_depth");
  hf.copy("base_width", "dim_model_base");
}

void export_minicpm3(Exporter& gguf) {
  export_latent_sizes(gguf);
  gguf.assumes("embedding_scale", 12.0);
  gguf.assumes("depth_scale", 1.4);
  gguf.assumes("base_width", 256.0);
}

}  // namespace

extern const Architecture kMiniCpm3 = {"minicpm3", minicpm3, {"minicpm3"}, import_minicpm3, export_minicpm3};

}  // namespace suri
