#include <stdexcept>

#include "backends/vulkan/lowering.h"

namespace suri::vulkan {
namespace {

// Fills in a layer, and returns the kind of its scan.
struct ScanDescriber {
  ScheduleBuilder& builder;
  const Node& node;
  ScanLayer& layer;

  void describe(BlockId block, uint heads, uint depth, uint groups = 1, const op::TimeStep& time = {},
                WeightId skip = kAbsent) const {
    Constants& constants = builder.resources.constants;
    layer = {.step_bias = constants.vector(time.bias),
             .rates = constants.vector(time.rates),
             .skip = constants.vector(skip),
             .block = builder.resources.state.block_offset(block),
             .width = static_cast<uint>(node.width),
             .head_size = node.width / heads,
             .depth = depth,
             .groups = groups,
             .least_step = time.least,
             .most_step = time.most,
             .x_width = width(0)};
  }

  uint width(size_t input) const { return builder.width_of(node.inputs[input]); }

  uint operator()(const op::Mamba2Scan& scan) const {
    describe(scan.state, width(1), scan.state_size, scan.groups, scan.time, scan.skip);
    return kMamba2Scan;
  }

  uint operator()(const op::DeltaNet& net) const {
    describe(net.state, width(1), net.key_size, net.key_heads, net.time);
    layer.is_tiled = net.sharing == op::DeltaNet::Sharing::kTiled;
    layer.epsilon = net.epsilon;
    return kDeltaNetScan;
  }

  uint operator()(const op::MambaScan& scan) const {
    describe(scan.state, 1, width(2), 1, {.rates = scan.rates}, scan.skip);
    return kMambaScan;
  }

  uint operator()(const op::Wkv& wkv) const {
    describe(wkv.state, node.width / wkv.head_size, wkv.head_size);
    return node.inputs.size() == 6 ? kWkv7Scan : kWkv6Scan;
  }

  template <class Other>
  uint operator()(const Other& /*op*/) const {
    throw std::logic_error("the op is no scan");
  }
};

}  // namespace

void lower_scan(ScheduleBuilder& builder, ValueId id) {
  const Node& node = builder.nodes[id];
  ScanLayer layer{};
  const uint kind = std::visit(ScanDescriber{builder, node, layer}, node.op);
  const uvec2 address = builder.resources.constants.add(std::vector{layer});
  std::vector<BufferId> used = node.inputs;
  used.push_back(id);
  builder.begin_stage("scan");
  builder.launch(used, [=, &node](Recorder& recorder) {
    ScanArguments arguments{.layer = address, .y = recorder.place(id)};
    for (size_t input = 0; input < node.inputs.size(); ++input)
      arguments.x[input] = recorder.place(node.inputs[input]);
    recorder.dispatch({"scan", {kind, divide_up(layer.depth, 4)}}, arguments,
                      {divide_up(4 * layer.width, kGroupSize), recorder.shape().ranges, 1});
  });
}

void lower_convolution(ScheduleBuilder& builder, ValueId id) {
  Resources& resources = builder.resources;
  const auto& convolve = std::get<op::Convolve>(builder.nodes[id].op);
  const ValueId x = builder.nodes[id].inputs[0];
  const ConvolveArguments fixed{.taps = resources.constants.vector(convolve.taps),
                                .bias = resources.constants.vector(convolve.bias),
                                .x = {.width = builder.width_of(x)},
                                .size = static_cast<uint>(resources.program.weights[convolve.taps].columns()),
                                .function = static_cast<uint>(convolve.function),
                                .block = resources.state.block_offset(convolve.tail)};
  builder.begin_stage("convolution");
  builder.launch({x, id}, [=](Recorder& recorder) {
    ConvolveArguments arguments = fixed;
    arguments.x.place = recorder.place(x);
    arguments.y = recorder.place(id);
    recorder.dispatch({"convolve"}, arguments, {divide_up(fixed.x.width, kGroupSize), recorder.rows(id), 1});
  });
}

}  // namespace suri::vulkan
