// The text side of Qwen3-VL: a Qwen3, dense or with experts, whose positions have three axes. After each of
// its first layers, a picture's tokens get a further part of their rows added ("deepstack").
#include "models/architecture.h"

namespace suri {
namespace {

constexpr std::string_view kDeepstackKey = "n_deepstack_layers";

void qwen3vl(ModelBuilder& model) {
  const int deepstack = model.settings().count_or_zero(kDeepstackKey);
  Value x = model.embed("token_embd");
  if (deepstack > model.settings().count("block_count") || deepstack >= INT32_MAX / x.width()) {
    throw FormatError("{} is {}, which is more than the model has room for",
                      model.settings().full_key(kDeepstackKey), deepstack);
  }
  for (const Layer& layer : model.layers()) {
    x += attention(layer, layer.rms_norm("attn_norm", x),
                   {.rope = RopeStyle::kHalves, .interleaved = true, .qk_norm = true});
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x));
    if (layer.index() < deepstack)
      x += model.graph().add(op::Injected{(layer.index() + 1) * x.width(), x.width()});
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_qwen3vl_text(Importer& hf, std::optional<int64_t> usual_head_size) {
  constexpr int64_t kUsualDeepstack = 3;
  const auto* taps = hf.config().find_array<int64_t>("vision_config.deepstack_visual_indexes");
  const int64_t unlisted = hf.has_any("visual.deepstack_merger_list.#.norm.weight") ? kUsualDeepstack : 0;
  hf.set(kDeepstackKey, taps != nullptr ? std::ssize(*taps) : unlisted);
  hf.unwrap_language_model();
  hf.assume({{"max_position_embeddings", 128000}});
  import_decoder(hf, {.rope_base = 5e5, .head_size = usual_head_size});
  import_rope_sections(hf, {24, 20, 20}, true);
}

void import_qwen3vl(Importer& hf) { import_qwen3vl_text(hf, 128); }

void import_qwen3vlmoe(Importer& hf) {
  import_qwen3vl_text(hf, std::nullopt);
  import_experts(hf, "mlp",
                 hf.count(hf.config().contains("num_experts") ? "num_experts" : "num_local_experts"));
  const int64_t inner = hf.count("moe_intermediate_size", 1408);
  hf.set("expert_feed_forward_length", inner);
  // The published checkpoints hold each expert's matrices transposed, and only the shapes tell.
  const auto with_columns = [](int64_t columns) {
    return [columns](const Tensor& all) { return all.columns() == columns ? all : transpose(all); };
  };
  hf.change("blk.#.ffn_gate_up_exps.weight", with_columns(hf.count("hidden_size")));
  hf.change("blk.#.ffn_down_exps.weight", with_columns(inner));
}

}  // namespace

extern const Architecture kQwen3Vl = {"qwen3vl", qwen3vl, {"qwen3_vl", "qwen3_vl_text"}, import_qwen3vl};
extern const Architecture kQwen3VlMoe = {
    "qwen3vlmoe", qwen3vl, {"qwen3_vl_moe", "qwen3_vl_moe_text"}, import_qwen3vlmoe, assume_plain_experts};

}  // namespace suri
