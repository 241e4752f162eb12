// Hunyuan: queries and keys are normalised after their rotation. Experts stand beside a shared one.
#include "models/architecture.h"

namespace suri {
namespace {

Value hunyuan_attention(const Layer& layer, Value x) {
  Heads heads = project_heads(layer, x);
  rotate_heads(heads, RopeStyle::kHalves, rope_angles(layer, heads.shape.rows.key_size));
  normalise_heads(layer, heads);
  return finish_attention(layer, heads, x.width());
}

void hunyuan(ModelBuilder& model) {
  model.fix_positions();  // the gains come after the rotation
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    x += hunyuan_attention(layer, layer.rms_norm("attn_norm", x));
    x += experts_or_dense(layer, layer.rms_norm("ffn_norm", x));
  }
  model.logits(model.rms_norm("output_norm", x));
}

void import_hunyuan(Importer& hf) {
  hf.require("use_cla", false);
  hf.require("use_mla", false);
  hf.also_known_as("head_dim", "attention_head_dim");
  import_decoder(hf, {.epsilon = 1e-5});
  hf.rename("layers.#.self_attn.query_layernorm", "blk.#.attn_q_norm");
  hf.rename("layers.#.self_attn.key_layernorm", "blk.#.attn_k_norm");
}

void import_hunyuan_moe(Importer& hf) {
  import_hunyuan(hf);
  hf.assume({{"num_experts_per_tok", 1}});
  import_experts(hf, "mlp", hf.count("num_experts"));
  hf.copy("expert_used_count", "moe_topk");  // which may be one for each layer
  hf.rename("layers.#.mlp.gate.wg", "blk.#.ffn_gate_inp");
  import_shared_expert(hf, "layers.#.mlp.shared_mlp");
}

// llama.cpp takes this for the experts' width.
void export_hunyuan_moe(Exporter& gguf) {
  if (const Tensor* down = gguf.tensor("blk.#.ffn_down_exps.weight"))
    gguf.set("feed_forward_length", down->columns());
  assume_plain_experts(gguf);
}

}  // namespace

extern const Architecture kHunyuanDense = {"hunyuan-dense", hunyuan, {"hunyuan_v1_dense"}, import_hunyuan};
extern const Architecture kHunyuanMoe = {
    "hunyuan-moe", hunyuan, {"hunyuan_v1_moe"}, import_hunyuan_moe, export_hunyuan_moe};

}  // namespace suri
