#include "backends/cpu/channel_scan_stage.h"

#include "backends/cpu/subnormals.h"

namespace suri::cpu {
namespace {

// A task for each sequence and each run of `width` channels.
class ChannelScanStage : public Stage {
 public:
  ChannelScanStage(std::span<const Rows> inputs, Rows out, int width, StageContext& context)
      : inputs_(inputs.begin(), inputs.end()), out_(out), width_(width) {
    for (const Rows& input : inputs) context.use(input.buffer);
    context.use(out.buffer);
  }

  void run(const Frame& frame) const final {
    const int parts = divide_up(out_.width, width_);
    frame.threads.for_each(static_cast<int>(frame.step.ranges.size()) * parts, [&](int task, int /*thread*/) {
      const Range& range = frame.step.ranges[task / parts];
      const int channel = task % parts * width_;
      const SubnormalsAsZeros mode;
      scan(frame, range, channel, {out_.at(frame, range.first) + channel, out_.width});
    });
  }

 protected:
  virtual void scan(const Frame& frame, const Range& range, int channel, TokenRows<float> out) const = 0;

  TokenRows<const float> input(const Frame& frame, const Range& range, size_t index, int column) const {
    if (index >= inputs_.size()) return {};
    return {inputs_[index].at(frame, range.first) + column, inputs_[index].width};
  }

  std::vector<Rows> inputs_;
  Rows out_;
  int width_;
};

class MambaStage final : public ChannelScanStage {
 public:
  MambaStage(const op::MambaScan& op, std::span<const Rows> inputs, Rows out, StageContext& context)
      : ChannelScanStage(inputs, out, kScanColumns, context), op_(op) {}

 private:
  void scan(const Frame& frame, const Range& range, int channel, TokenRows<float> out) const override {
    frame.kernels.scan_channels({.state = frame.slots.block(op_.state, range.slot) + channel,
                                 .rates = frame.weights.vector(op_.rates) + channel,
                                 .skip = frame.weights.vector(op_.skip) + channel,
                                 .stride = out_.width,
                                 .rows = inputs_[2].width,
                                 .channels = std::min(width_, out_.width - channel),
                                 .tokens = range.count,
                                 .values = input(frame, range, 0, channel),
                                 .steps = input(frame, range, 1, channel),
                                 .keys = input(frame, range, 2, 0),
                                 .queries = input(frame, range, 3, 0),
                                 .out = out});
  }

  op::MambaScan op_;
};

class WkvStage final : public ChannelScanStage {
 public:
  WkvStage(const op::Wkv& op, std::span<const Rows> inputs, Rows out, StageContext& context)
      : ChannelScanStage(inputs, out, op.head_size, context), state_(op.state) {}

 private:
  void scan(const Frame& frame, const Range& range, int channel, TokenRows<float> out) const override {
    const auto rows = [&](size_t index) { return input(frame, range, index, channel); };
    frame.kernels.scan_wkv({frame.slots.block(state_, range.slot) + ptrdiff_t{channel} * width_, width_,
                            range.count, rows(0), rows(1), rows(2), rows(3), rows(4), rows(5), out});
  }

  BlockId state_;
};

}  // namespace

std::unique_ptr<Stage> make_scan_stage(const op::MambaScan& scan, std::span<const Rows> inputs, Rows out,
                                       StageContext& context) {
  return std::make_unique<MambaStage>(scan, inputs, out, context);
}

std::unique_ptr<Stage> make_scan_stage(const op::Wkv& wkv, std::span<const Rows> inputs, Rows out,
                                       StageContext& context) {
  return std::make_unique<WkvStage>(wkv, inputs, out, context);
}

}  // namespace suri::cpu
