// PLaMo 2: Mamba by heads and attention by turns, with norms before and after every block.
#include "models/architecture.h"

namespace suri {
namespace {

// The steps, B and C come from the convolved input, as in Mamba; the decay is one for each head, as in
// Mamba-2.
Value plamo2_mamba(const Layer& layer, Value input) {
  ProgramBuilder& graph = layer.graph();
  const int64_t width = layer.count("ssm.inner_size");
  const int heads = layer.count("ssm.time_step_rank");
  const int state_size = layer.count("ssm.state_size");
  const int64_t size = std::max<int64_t>(width / heads, 1);
  // Each head's rows of ssm_in are its gate, then its input.
  const auto half_of_each_head = [&](int half) {
    return layer.picked_linear("ssm_in", input, 2 * width, width,
                               [size, half](int64_t row) { return row + (row / size + half) * size; });
  };
  const Value gates = half_of_each_head(0);
  const Value x = causal_convolution(layer, "ssm_conv1d", half_of_each_head(1),
                                     layer.count("ssm.conv_kernel"), Activation::kSilu);
  const int64_t rank = layer.tensor("ssm_dt.weight", {kAnySize, heads}).columns();
  const std::vector<Value> parts = layer.split_linear("ssm_x", x, {state_size, state_size, rank});
  const Value steps = layer.linear("ssm_dt", layer.rms_norm("ssm_dt_norm", parts[2]), heads);
  const Value b_and_c = join(layer.rms_norm("ssm_b_norm", parts[0]), layer.rms_norm("ssm_c_norm", parts[1]));
  const op::Mamba2Scan scan{.state = graph.add_block(width * state_size),
                            .state_size = state_size,
                            .time = {.rates = layer.weight("ssm_a", {heads})},
                            .skip = layer.weight("ssm_d", {heads})};
  return layer.linear("ssm_out", gate(Activation::kSilu, gates, graph.add(scan, {join(x, b_and_c), steps})),
                      input.width());
}

// Each head has gains of its own.
Value plamo2_attention(const Layer& layer, Value x) {
  Heads heads = project_heads(layer, x);
  const int size = heads.shape.rows.key_size;
  const auto normalise = [&](const char* name, Value part) {
    return layer.plain_rms_norm(part, size) * layer.constant(name, part.width());
  };
  heads.queries = normalise(layer.has("attn_q_norm") ? "attn_q_norm.weight" : "attn_q_norm", heads.queries);
  heads.keys = normalise(layer.has("attn_k_norm") ? "attn_k_norm.weight" : "attn_k_norm", heads.keys);
  rotate_heads(heads, RopeStyle::kHalves, rope_angles(layer, size));
  return finish_attention(layer, heads, x.width(), layer_retention(layer));
}

void plamo2(ModelBuilder& model) {
  Value x = model.embed("token_embd");
  for (const Layer& layer : model.layers()) {
    const Value normed = layer.rms_norm("attn_norm", x);
    x += layer.rms_norm("post_attention_norm",
                        is_recurrent(layer) ? plamo2_mamba(layer, normed) : plamo2_attention(layer, normed));
    x += layer.rms_norm("post_ffw_norm",
                        fused_gated_ffn(layer, layer.rms_norm("ffn_norm", x), Activation::kSilu));
  }
  model.logits(model.rms_norm("output_norm", x));
}

}  // namespace

extern const Architecture kPlamo2 = {"plamo2", plamo2};

}  // namespace suri
