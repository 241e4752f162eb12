// DeepSeek V2, V3 and R1, Kimi K2 and GLM-4.7-Flash: latent attention, then experts beside shared ones.
#include "models/architecture.h"

namespace suri {
namespace {

void deepseek2(ModelBuilder& model) {
  const RopeStyle style =
      model.settings().flag("rope.interleaved", true) ? RopeStyle::kPairs : RopeStyle::kHalves;
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += latent_attention(layer, layer.rms_norm("attn_norm", x), style);
    // Some files do not name the gating. All models with a bias for the choice have a sigmoid.
    ExpertsOptions experts{.normalise = false};
    if (layer.has_tensor("exp_probs_b.bias")) experts.gating = op::Route::Gating::kSigmoid;
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x), experts);
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_deepseek2(Importer& hf) {
  const bool is_v2 = hf.config().get<std::string>("model_type", "") == "deepseek_v2";
  hf.assume({{"qk_nope_head_dim", 128},
             {"qk_rope_head_dim", 64},
             {"kv_lora_rank", 512},
             {"scoring_func", is_v2 ? "softmax" : "sigmoid"}});
  hf.also_known_as("head_dim", "qk_rope_head_dim");
  drop_drafting_layers(hf);
  import_decoder(hf);
  hf.set("rope.dimension_count", hf.count("qk_rope_head_dim"));
  hf.copy("rope.interleaved", "rope_interleave");
  import_latent_attention(hf);
  import_deepseek_experts(hf, "mlp", !is_v2);
  const auto method = hf.config().get<std::string>("topk_method", is_v2 ? "greedy" : "noaux_tc");
  if (method == "greedy") {
    hf.set("expert_group_count", int64_t{1});
  } else {
    hf.require("topk_method", is_v2 ? "group_limited_greedy" : "noaux_tc");
  }
  if (is_v2) hf.require("norm_topk_prob", false);
}

}  // namespace

extern const Architecture kDeepSeek2 = {
    "deepseek2", deepseek2, {"deepseek_v2", "deepseek_v3", "kimi_k2", "glm4_moe_lite"}, import_deepseek2};

}  // namespace suri
