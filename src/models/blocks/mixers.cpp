#include "models/blocks/mixers.h"

#include "base/error.h"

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
  const int64_t size = layer.count("ssm.conv_kernel");
  const WeightId taps = layer.weight("ssm_conv1d.weight", {size, x.width()});
  const BlockId tail = layer.graph().add_block((size - 1) * x.width());
  return layer.graph().add(op::Convolve{tail, taps, layer.bias("ssm_conv1d", x.width()), Activation::kSilu},
                           {x});
}

}  // namespace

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

Value gated_delta_net(const Layer& layer, Value x) {
  ProgramBuilder& graph = layer.graph();
  const MixerShape shape = mixer_shape(layer);
  const Value projected = layer.linear("attn_qkv", x, shape.channels());
  const Value gates = layer.linear("attn_gate", x, shape.width);
  const Value steps = layer.linear("ssm_alpha", x, shape.heads, Precision::kHigh);
  const Value betas = layer.linear("ssm_beta", x, shape.heads, Precision::kHigh);
  const Value mixed = convolve(layer, projected);

  // GGUF's converter reorders the value heads; a folder keeps those of one key head together.
  const bool consecutive = layer.settings().flag("ssm.consecutive_heads", false);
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
