#include "models/blocks/mixers.h"

#include <numeric>

#include "base/error.h"
#include "formats/tensor_views.h"

namespace suri {
namespace {

struct MixerShape {
  int width = 0;  // of all the heads' outputs
  int heads = 0;
  int groups = 0;      // of heads that share their B and C, or their query and key
  int state_size = 0;  // values in one of those

  int64_t channels() const { return width + 2 * int64_t{groups} * state_size; }
  int64_t state_floats() const { return int64_t{width} * state_size; }
};

MixerShape mixer_shape(const Layer& layer) {
  const MixerShape shape{.width = layer.count("ssm.inner_size"),
                         .heads = layer.count("ssm.time_step_rank"),
                         .groups = layer.count("ssm.group_count"),
                         .state_size = layer.count("ssm.state_size")};
  if (shape.width % shape.heads != 0 || shape.heads % shape.groups != 0) {
    throw FormatError("{} is {}, but must divide the inner size, {}, and be a multiple of the {} groups",
                      layer.settings().full_key("ssm.time_step_rank"), shape.heads, shape.width,
                      shape.groups);
  }
  return shape;
}

Value convolve(const Layer& layer, Value x) {
  return causal_convolution(layer, "ssm_conv1d", x, layer.count("ssm.conv_kernel"), Activation::kSilu);
}

// Qwen3-Next fuses projections by key head: for each one, its share of every part. This takes the given
// parts.
Value parts_by_key_head(const Layer& layer, const char* name, Value x, int64_t heads,
                        const std::vector<int64_t>& sizes, RowSpan parts, Precision precision) {
  const int64_t stride = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  const Tensor fused = layer.tensor(fmt::format("{}.weight", name), {x.width(), heads * stride}, precision);
  std::vector<int64_t> rows;
  for (int part = parts.begin; part < parts.end; ++part) {
    const int64_t first = std::accumulate(sizes.begin(), sizes.begin() + part, int64_t{0});
    for (int64_t row = 0; row < heads * sizes[part]; ++row)
      rows.push_back(row / sizes[part] * stride + first + row % sizes[part]);
  }
  const Tensor picked = select_rows(fused, std::ssize(rows), [rows](int64_t row) { return rows[row]; });
  return layer.graph().add(op::MatMul{layer.graph().add_weight(picked)}, {x});
}

// q, k and v together; then the gates, the steps and the betas.
std::array<Value, 4> delta_net_inputs(const Layer& layer, Value x, const MixerShape& shape) {
  const int64_t values = shape.width / shape.groups;
  const int64_t heads = shape.heads / shape.groups;
  const auto from_qkvz = [&](RowSpan parts) {
    return parts_by_key_head(layer, "ssm_in", x, shape.groups,
                             {shape.state_size, shape.state_size, values, values}, parts, Precision::kAny);
  };
  const auto for_each_head = [&](const char* name, int part) {
    return layer.has("ssm_ba") ? parts_by_key_head(layer, "ssm_ba", x, shape.groups, {heads, heads},
                                                   {part, part + 1}, Precision::kHigh)
                               : layer.linear(name, x, shape.heads, Precision::kHigh);
  };
  const bool is_fused = layer.has("ssm_in");
  return {is_fused ? from_qkvz({0, 3}) : layer.linear("attn_qkv", x, shape.channels()),
          is_fused ? from_qkvz({3, 4}) : layer.linear("attn_gate", x, shape.width),
          for_each_head("ssm_alpha", 1), for_each_head("ssm_beta", 0)};
}

}  // namespace

Value causal_convolution(const Layer& layer, const std::string& name, Value x, int64_t size,
                         Activation function) {
  const WeightId taps = layer.weight(name + ".weight", {size, x.width()});
  const BlockId tail = layer.graph().add_block((size - 1) * x.width());
  return layer.graph().add(op::Convolve{tail, taps, layer.bias(name, x.width()), function}, {x});
}

Value mamba2(const Layer& layer, Value x) {
  ProgramBuilder& graph = layer.graph();
  const MixerShape shape = mixer_shape(layer);
  const std::vector<Value> parts =
      layer.split_linear("ssm_in", x, {shape.width, shape.channels(), shape.heads});
  const Value mixed = convolve(layer, parts[1]);

  op::Mamba2Scan scan{
      .state = graph.add_block(shape.state_floats()),
      .groups = shape.groups,
      .state_size = shape.state_size,
      .time = {layer.weight("ssm_dt.bias", {shape.heads}), layer.weight("ssm_a", {1, shape.heads})},
      .skip = layer.weight("ssm_d", {1, shape.heads})};
  scan.time.least = layer.settings().number("ssm.time_step_min", 0);
  if (const float most = layer.settings().number("ssm.time_step_max", 0); most > 0) scan.time.most = most;
  const Value gated = gate(Activation::kSilu, parts[0], graph.add(scan, {mixed, parts[2]}));

  const int group_size = shape.width / shape.groups;
  const op::Norm norm{.size = group_size,
                      .epsilon = layer.settings().number("attention.layer_norm_rms_epsilon"),
                      .gain = layer.weight("ssm_norm.weight", {group_size, shape.groups})};
  return layer.linear("ssm_out", graph.add(norm, {gated}), x.width());
}

Value gated_delta_net(const Layer& layer, Value x, op::DeltaNet::Sharing usual_sharing) {
  ProgramBuilder& graph = layer.graph();
  const MixerShape shape = mixer_shape(layer);
  const auto [projected, gates, steps, betas] = delta_net_inputs(layer, x, shape);
  const Value mixed = convolve(layer, projected);

  // For Qwen3.5, GGUF's converter reorders the value heads; a folder keeps those of one key head together.
  const bool consecutive =
      layer.settings().flag("ssm.consecutive_heads", usual_sharing == op::DeltaNet::Sharing::kConsecutive);
  const op::DeltaNet net{
      .state = graph.add_block(shape.state_floats()),
      .key_heads = shape.groups,
      .key_size = shape.state_size,
      .sharing = consecutive ? op::DeltaNet::Sharing::kConsecutive : op::DeltaNet::Sharing::kTiled,
      .time = {layer.weight("ssm_dt.bias", {shape.heads}), layer.weight("ssm_a", {shape.heads})}};
  const Value normed =
      layer.rms_norm("ssm_norm", graph.add(net, {mixed, steps, betas}), shape.width / shape.heads);
  return layer.linear("ssm_out", gate(Activation::kSilu, gates, normed), x.width());
}

}  // namespace suri
