#include "backends/cpu/scan_stage.h"

#include <cmath>

#include "backends/cpu/row_stage.h"
#include "backends/cpu/subnormals.h"

namespace suri::cpu {
namespace {

TokenRows<const float> token_rows(const Frame& frame, Rows rows, const Range& range, int column) {
  return {rows.at(frame, range.first) + column, rows.width};
}

// What the two scans share. See ScanProduct for the terms.
class ScanStage : public Stage {
 public:
  ScanStage(BlockId state, int state_rows, const op::TimeStep& time, std::span<const Rows> inputs, Rows out,
            StageContext& context)
      : input_(inputs[0]),
        out_(out),
        heads_(inputs[1].width),
        head_size_(out.width / heads_),
        gains_(add_rows(heads_, context)),
        state_(state),
        state_rows_(state_rows),
        time_(time),
        time_input_(inputs[1]),
        decays_(add_rows(heads_, context)) {
    for (const Rows& input : inputs) context.use(input.buffer);
    context.use(out.buffer);
    context.need_workspace(sizeof(float) * state_rows * kScanColumns);
  }

  void run(const Frame& frame) const final {
    for_each_row(frame.threads, frame.step.size(), [&](int token, int /*thread*/) {
      frame.kernels.time_steps(time_, time_input_.at(frame, token), frame.weights.vector(time_.bias),
                               frame.weights.vector(time_.rates), gains_.at(frame, token),
                               decays_.at(frame, token), heads_);
      prepare(frame, token);
    });
    const int parts = divide_up(head_size_, kScanColumns);
    frame.threads.for_each(static_cast<int>(frame.step.ranges.size()) * heads_ * parts,
                           [&](int task, int thread) {
                             scan(frame, frame.step.ranges[task / parts / heads_], task / parts % heads_,
                                  task % parts * kScanColumns, thread);
                           });
  }

 protected:
  static Rows add_rows(int width, StageContext& context) {
    return {context.add_buffer(sizeof(float) * width * context.capacity.tokens), width};
  }

  // Runs when the token's gains hold its time steps.
  virtual void prepare(const Frame& /*frame*/, int /*token*/) const {}

  // The rule, and a head's keys, queries, values and skip.
  virtual ScanProduct operands(const Frame& frame, const Range& range, int head) const = 0;

  Rows input_;
  Rows out_;
  int heads_;
  int head_size_;
  Rows gains_;

 private:
  void scan(const Frame& frame, const Range& range, int head, int column, int thread) const {
    ScanProduct product = operands(frame, range, head);
    product.values.first += column;
    product.state = frame.slots.block(state_, range.slot) + head * state_rows_ * head_size_ + column;
    product.state_stride = head_size_;
    product.rows = state_rows_;
    product.columns = std::min(kScanColumns, head_size_ - column);
    product.tokens = range.count;
    product.decays = token_rows(frame, decays_, range, head);
    product.gains = token_rows(frame, gains_, range, head);
    product.out = {out_.at(frame, range.first) + head * head_size_ + column, out_.width};
    product.workspace = reinterpret_cast<float*>(frame.workspace(thread));
    const SubnormalsAsZeros mode;
    frame.kernels.scan(product);
  }

  BlockId state_;
  int state_rows_;
  op::TimeStep time_;
  Rows time_input_;
  Rows decays_;
};

class Mamba2Stage final : public ScanStage {
 public:
  Mamba2Stage(const op::Mamba2Scan& scan, std::span<const Rows> inputs, Rows out, StageContext& context)
      : ScanStage(scan.state, scan.state_size, scan.time, inputs, out, context), op_(scan) {}

 private:
  ScanProduct operands(const Frame& frame, const Range& range, int head) const override {
    const int b = out_.width + head / (heads_ / op_.groups) * op_.state_size;
    return {.delta_rule = false,
            .keys = token_rows(frame, input_, range, b),
            .queries = token_rows(frame, input_, range, b + op_.groups * op_.state_size),
            .values = token_rows(frame, input_, range, head * head_size_),
            .skip = op_.skip == kAbsent ? 0 : frame.weights.vector(op_.skip)[head]};
  }

  op::Mamba2Scan op_;
};

class DeltaNetStage final : public ScanStage {
 public:
  DeltaNetStage(const op::DeltaNet& net, std::span<const Rows> inputs, Rows out, StageContext& context)
      : ScanStage(net.state, net.key_size, net.time, inputs, out, context),
        op_(net),
        beta_input_(inputs[2]),
        normalised_(add_rows(input_.width - out.width, context)) {}

 private:
  void prepare(const Frame& frame, int token) const override {
    frame.kernels.activate(Activation::kSigmoid, beta_input_.at(frame, token), nullptr,
                           gains_.at(frame, token), heads_);
    const float query_length = 1 / std::sqrt(static_cast<float>(op_.key_size));
    for (int start = 0; start < normalised_.width; start += op_.key_size) {
      frame.kernels.set_length(input_.at(frame, token) + start,
                               start < normalised_.width / 2 ? query_length : 1, op_.epsilon,
                               normalised_.at(frame, token) + start, op_.key_size);
    }
  }

  ScanProduct operands(const Frame& frame, const Range& range, int head) const override {
    const int key_head =
        op_.sharing == op::DeltaNet::Sharing::kTiled ? head % op_.key_heads : head / (heads_ / op_.key_heads);
    return {.delta_rule = true,
            .keys = token_rows(frame, normalised_, range, (op_.key_heads + key_head) * op_.key_size),
            .queries = token_rows(frame, normalised_, range, key_head * op_.key_size),
            .values = token_rows(frame, input_, range, normalised_.width + head * head_size_)};
  }

  op::DeltaNet op_;
  Rows beta_input_;
  Rows normalised_;  // the queries, then the keys
};

}  // namespace

std::unique_ptr<Stage> make_scan_stage(const op::Mamba2Scan& scan, std::span<const Rows> inputs, Rows out,
                                       StageContext& context) {
  return std::make_unique<Mamba2Stage>(scan, inputs, out, context);
}

std::unique_ptr<Stage> make_scan_stage(const op::DeltaNet& net, std::span<const Rows> inputs, Rows out,
                                       StageContext& context) {
  return std::make_unique<DeltaNetStage>(net, inputs, out, context);
}

}  // namespace suri::cpu
