#include "backends/cpu/convolution_stage.h"

#include "graph/op_width.h"

namespace suri::cpu {
namespace {

class ConvolutionStage final : public Stage {
 public:
  ConvolutionStage(const op::Convolve& convolve, Rows input, Rows out, StageContext& context)
      : op_(convolve),
        input_(input),
        out_(out),
        size_(static_cast<int>(context.program.weights[convolve.taps].columns())) {
    context.use(input.buffer);
    context.use(out.buffer);
  }

  void run(const Frame& frame) const override {
    const int parts = divide_up(out_.width, kChannels);
    frame.threads.for_each(static_cast<int>(frame.step.ranges.size()) * parts, [&](int task, int /*thread*/) {
      convolve(frame, frame.step.ranges[task / parts], task % parts * kChannels);
    });
  }

 private:
  static constexpr int kChannels = 512;  // of one task: their taps and rows fit the first-level cache

  void convolve(const Frame& frame, const Range& range, int first_channel) const {
    const int channels = std::min(kChannels, out_.width - first_channel);
    const ptrdiff_t width = out_.width;
    const int kept = size_ - 1;
    float* tail = frame.slots.block(op_.tail, range.slot) + first_channel;
    // Counts through the tail and then the range.
    const auto row_at = [&](int index) {
      return index < kept ? tail + index * width
                          : input_.at(frame, range.first + index - kept) + first_channel;
    };
    const float* bias = frame.weights.vector(op_.bias);
    const float* rows[kMaxConvolutionSize];
    ConvolutionRow row{.rows = rows,
                       .taps = frame.weights.vector(op_.taps) + first_channel,
                       .stride = width,
                       .size = size_,
                       .bias = bias == nullptr ? nullptr : bias + first_channel,
                       .channels = channels};
    for (int token = 0; token < range.count; ++token) {
      for (int j = 0; j < size_; ++j) rows[j] = row_at(token + j);
      row.out = out_.at(frame, range.first + token) + first_channel;
      frame.kernels.convolve(row);
      frame.kernels.activate(op_.function, row.out, nullptr, row.out, channels);
    }
    for (int j = 0; j < kept; ++j) std::copy_n(row_at(range.count + j), channels, tail + j * width);
  }

  op::Convolve op_;
  Rows input_;
  Rows out_;
  int size_;
};

}  // namespace

std::unique_ptr<Stage> make_convolution_stage(const op::Convolve& convolve, Rows input, Rows out,
                                              StageContext& context) {
  return std::make_unique<ConvolutionStage>(convolve, input, out, context);
}

}  // namespace suri::cpu
