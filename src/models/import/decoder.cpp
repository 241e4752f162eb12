#include "models/import/decoder.h"

#include "base/error.h"
#include "models/import/common.h"
#include "models/import/rope_keys.h"
#include "models/settings.h"

namespace suri {

int64_t imported_head_size(const Importer& hf, const DecoderDefaults& defaults) {
  return hf.count("head_dim",
                  defaults.head_size.value_or(hf.count("hidden_size") / hf.count("num_attention_heads")));
}

void import_output(Importer& hf, bool tied_by_default) {
  hf.set("tied_output", hf.config().get("tie_word_embeddings", tied_by_default));
  hf.rename("lm_head", "output");
  import_classifier(hf, "score");
}

void import_decoder(Importer& hf, const DecoderDefaults& defaults) {
  hf.require("hidden_act", std::string(defaults.activation));
  const int64_t head_size = imported_head_size(hf, defaults);
  hf.set("block_count", hf.count("num_hidden_layers"));
  hf.set("context_length", hf.config().get<int64_t>("max_position_embeddings", 2048));
  hf.set("embedding_length", hf.count("hidden_size"));
  hf.copy("feed_forward_length", "intermediate_size");
  hf.set("attention.head_count", hf.count("num_attention_heads"));
  hf.copy("attention.head_count_kv", "num_key_value_heads");
  hf.set("attention.key_length", head_size);
  hf.set("attention.value_length", head_size);
  hf.copy("attention.layer_norm_rms_epsilon", "rms_norm_eps", defaults.epsilon);
  hf.copy("attention.causal", "is_causal");
  import_rope(hf, head_size, defaults);

  hf.rename("embed_tokens", "token_embd");
  hf.rename("norm", "output_norm");
  import_output(hf, defaults.tied);
  hf.drop("layers.#.self_attn.rotary_emb.");
  hf.rename("layers.#.input_layernorm", "blk.#.attn_norm");
  hf.rename("layers.#.self_attn.q_proj", "blk.#.attn_q");
  hf.rename("layers.#.self_attn.k_proj", "blk.#.attn_k");
  hf.rename("layers.#.self_attn.v_proj", "blk.#.attn_v");
  hf.rename("layers.#.self_attn.q_norm", "blk.#.attn_q_norm");
  hf.rename("layers.#.self_attn.k_norm", "blk.#.attn_k_norm");
  hf.rename("layers.#.self_attn.o_proj", "blk.#.attn_output");
  hf.rename("layers.#.post_attention_layernorm", "blk.#.ffn_norm");
  hf.rename("layers.#.mlp.gate_proj", "blk.#.ffn_gate");
  hf.rename("layers.#.mlp.up_proj", "blk.#.ffn_up");
  hf.rename("layers.#.mlp.down_proj", "blk.#.ffn_down");
}

bool import_sliding_layers(Importer& hf) {
  const auto* types = hf.config().find_array<std::string>("layer_types");
  if (types == nullptr) return false;
  require_layer_types(hf, {"full_attention", "sliding_attention"});
  std::vector<int64_t> slides;
  for (const std::string& type : *types) slides.push_back(type == "sliding_attention");
  hf.set("attention.sliding_window_pattern", std::move(slides));
  return true;
}

void import_optional_window(Importer& hf, int64_t full_layers_by_default) {
  if (!hf.config().get("use_sliding_window", false)) return;
  hf.copy("attention.sliding_window", "sliding_window");
  if (import_sliding_layers(hf)) return;
  const auto full_layers =
      full_layers_by_default == 0 ? 0 : hf.config().get("max_window_layers", full_layers_by_default);
  std::vector<int64_t> slides(std::min<int64_t>(hf.count("num_hidden_layers"), kMaxLayers));
  for (int64_t layer = 0; layer < std::ssize(slides); ++layer) slides[layer] = layer >= full_layers;
  hf.set("attention.sliding_window_pattern", std::move(slides));
}

void import_experts(Importer& hf, std::string_view block, int64_t experts,
                    const std::array<std::string_view, 3>& parts) {
  hf.set("expert_count", experts);
  hf.set("expert_used_count", hf.count("num_experts_per_tok"));
  hf.rename(fmt::format("layers.#.{}.gate", block), "blk.#.ffn_gate_inp");
  constexpr std::string_view kTargets[] = {"blk.#.ffn_gate_exps", "blk.#.ffn_up_exps", "blk.#.ffn_down_exps"};
  for (size_t i = 0; i < parts.size(); ++i) {
    hf.stack_experts(fmt::format("layers.#.{}.experts.*.{}", block, parts[i]), kTargets[i], experts);
  }
  // As transformers 5 holds them in memory, and may save them.
  hf.rename("layers.#.mlp.gate", "blk.#.ffn_gate_inp");
  for (const std::string_view holder : {block, std::string_view("mlp")}) {
    hf.rename(fmt::format("layers.#.{}.experts.gate_up_proj", holder), "blk.#.ffn_gate_up_exps.weight");
    hf.rename(fmt::format("layers.#.{}.experts.up_proj", holder), "blk.#.ffn_up_exps.weight");
    hf.rename(fmt::format("layers.#.{}.experts.down_proj", holder), "blk.#.ffn_down_exps.weight");
  }
}

void import_shared_expert(Importer& hf, const std::string& module) {
  for (const char* part : {"gate", "up", "down"})
    hf.rename(fmt::format("{}.{}_proj", module, part), fmt::format("blk.#.ffn_{}_shexp", part));
}

void import_deepseek_experts(Importer& hf, const std::string& block, bool normalises_by_default) {
  import_experts(hf, block, hf.count("n_routed_experts"));
  import_shared_expert(hf, "layers.#." + block + ".shared_experts");
  hf.rename("layers.#." + block + ".gate.e_score_correction_bias", "blk.#.exp_probs_b.bias");
  hf.copy("expert_group_count", "n_group");
  hf.copy("expert_group_used_count", "topk_group");
  hf.copy("expert_weights_scale", "routed_scaling_factor");
  hf.copy("expert_weights_norm", "norm_topk_prob", normalises_by_default);
  const auto gating = hf.config().get<std::string>("scoring_func", "sigmoid");
  if (gating != "sigmoid" && gating != "softmax") hf.refuse("scoring_func");
  hf.set("expert_gating_func", int64_t{gating == "softmax" ? 1 : 2});
}

void import_drafting_layers(Importer& hf, int64_t drafting) {
  hf.set("block_count", hf.count("num_hidden_layers") + drafting);
  hf.set("nextn_predict_layers", drafting);
  for (const std::string part : {"eh_proj", "enorm", "hnorm"})
    hf.rename("layers.#." + part, "blk.#.nextn." + part);
  hf.rename("layers.#.shared_head.norm", "blk.#.nextn.shared_head_norm");
}

void drop_drafting_layers(Importer& hf) {
  const int64_t layers = hf.count("num_hidden_layers");
  const int64_t drafting =
      std::min<int64_t>(hf.config().get<int64_t>("num_nextn_predict_layers", 0), kMaxLayers);
  for (int64_t layer = layers; layer < layers + drafting; ++layer)
    hf.drop("layers." + std::to_string(layer) + ".");
}

void import_rotated_layers(Importer& hf) {
  const auto* flags = hf.config().find_array<int64_t>("no_rope_layers");
  hf.copy("rope.layer_pattern",
          flags != nullptr && !flags->empty() ? "no_rope_layers" : "no_rope_layer_interval");
}

void import_latent_attention(Importer& hf) {
  hf.set("attention.key_length", hf.count("qk_nope_head_dim") + hf.count("qk_rope_head_dim"));
  hf.set("attention.kv_lora_rank", hf.count("kv_lora_rank"));
  hf.set("attention.latent_norm_epsilon", 1e-6);
  hf.set("rope.scaling.yarn_log_multiplier", 0.1 * rope_parameter(hf, "mscale_all_dim", 0));
  hf.rename("layers.#.self_attn.q_a_proj", "blk.#.attn_q_a");
  hf.rename("layers.#.self_attn.q_a_layernorm", "blk.#.attn_q_a_norm");
  hf.rename("layers.#.self_attn.q_b_proj", "blk.#.attn_q_b");
  hf.rename("layers.#.self_attn.kv_a_proj_with_mqa", "blk.#.attn_kv_a_mqa");
  hf.rename("layers.#.self_attn.kv_a_layernorm", "blk.#.attn_kv_a_norm");
  hf.rename("layers.#.self_attn.kv_b_proj", "blk.#.attn_kv_b");
}

}  // namespace suri
