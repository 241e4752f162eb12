#include "backends/cpu/matmul_stage.h"

#include "backends/cpu/adapting.h"

namespace suri::cpu {
namespace {

class MatMulStage final : public Stage {
 public:
  MatMulStage(std::vector<Projection> projections, RowSet rows, Rows input, StageContext& context)
      : projections_(std::move(projections)), rows_(rows), input_(input) {
    const auto add = [&](Linear& linear) {
      linear.first_slot = static_cast<int>(linears_.size()) * context.capacity.tokens;
      linears_.push_back(&linear);
      context.need_slots(linear.first_slot + context.capacity.tokens);
    };
    for (Projection& projection : projections_) {
      if (projection.gate) add(*projection.gate);
      add(projection.linear);
      panels_ += divide_up(projection.out.width, kPanelRows);
      parts_ = std::max(
          {parts_, projection.linear.input.parts, projection.gate ? projection.gate->input.parts : 1});
    }
  }

  // Consecutive tasks take consecutive panels for the same tokens, whose inputs so stay in the cache.
  void run(const Frame& frame) const override {
    const int rows = frame.step.row_count(rows_);
    if (!frame.adapters.empty()) take_adapters_down(frame, rows);
    const int run = divide_up(rows, runs_for_threads(frame, rows, panels_));
    const int chunk = divide_up(product_tokens(run * parts_), parts_);
    const int height = strip_rows(frame, rows, panels_);
    const int strips = panels_ * (kPanelRows / height);
    frame.threads.for_each(divide_up(rows, chunk) * strips, [&](int task, int thread) {
      const int first = task / strips * chunk;
      const Block block{*this, frame, thread, rows, first, std::min(chunk, rows - first)};
      int row = task % strips * height;
      for (const Projection& projection : projections_) {
        if (row < projection.out.width) return block.project(projection, {row, height});
        if ((row -= round_up(projection.out.width, kPanelRows)) < 0) return;
      }
    });
  }

 private:
  AdaptedRows adapted_rows(const Frame& frame, const Linear& linear, int first, int count) const {
    const auto row_of = [&](int index) -> AdaptedRows::Row {
      const int row = first + index;
      return {frame.step.token_of(rows_, row), linear.first_slot + row, input_.at(frame, row)};
    };
    return {frame, linear.op.matrix, 0, count, row_of};
  }

  void take_adapters_down(const Frame& frame, int rows) const {
    const auto is_changed = [&](const Linear* linear) { return is_adapted(frame, linear->op.matrix); };
    if (std::ranges::none_of(linears_, is_changed)) return;
    constexpr int kChunk = 24;
    const auto linears = static_cast<int>(linears_.size());
    const int tasks = divide_up(rows, kChunk) * linears;
    const int shares = low_rank_shares(frame, tasks);
    frame.threads.for_each(tasks * shares, [&](int task, int /*thread*/) {
      const int first = task / shares / linears * kChunk;
      adapted_rows(frame, *linears_[task / shares % linears], first, std::min(kChunk, rows - first))
          .go_down(task % shares, shares);
    });
  }

  // The tokens of one task.
  struct Block {
    const MatMulStage& stage;
    const Frame& frame;
    int thread;
    int rows;
    int first;
    int tokens;

    void multiply(const Linear& linear, Strip strip, PanelId next, PanelWorkspace::Sums& sums) const {
      const Matrix& matrix = frame.weights.matrix(linear.op.matrix);
      const int parts = linear.input.parts;
      const auto row_of = [&](int index) { return first * parts + index; };
      const AdaptedRows adapted = stage.adapted_rows(frame, linear, first, tokens);
      adapted.prefetch(strip);
      multiply_panel(frame, thread, {linear.op.matrix, strip.panel()}, strip, next,
                     Operands{linear.input, rows, tokens * parts, row_of}, sums);
      for (int token = 0; parts == 2 && token < tokens; ++token) {
        frame.kernels.add(sums[2 * token], sums[2 * token + 1], sums[token], kPanelRows);
      }
      adapted.go_up(strip, sums);
      const float* bias = frame.weights.vector(linear.op.bias);
      for (int token = 0; bias != nullptr && token < tokens; ++token) {
        float* own = sums[token] + strip.offset();
        frame.kernels.add(own, bias + strip.first, own, strip.width_within(matrix.rows));
      }
    }

    void project(const Projection& projection, Strip strip) const {
      const int panel = strip.panel();
      PanelWorkspace& workspace = PanelWorkspace::of(frame, thread);
      if (projection.gate)
        multiply(*projection.gate, strip, {projection.linear.op.matrix, panel}, workspace.gate_sums);
      multiply(projection.linear, strip, {projection.gate.value_or(projection.linear).op.matrix, panel + 1},
               workspace.sums);
      const int column = strip.first;
      const int width = strip.width_within(projection.out.width);
      for (int token = 0; token < tokens; ++token) {
        float* out = projection.out.at(frame, first + token) + column;
        const float* sums = workspace.sums[token] + strip.offset();
        if (projection.gate) {
          frame.kernels.activate(projection.function, workspace.gate_sums[token] + strip.offset(), sums, out,
                                 width);
        } else if (projection.residual) {
          frame.kernels.add(projection.residual->at(frame, first + token) + column, sums, out, width);
        } else {
          std::copy_n(sums, width, out);
        }
      }
    }
  };

  std::vector<Projection> projections_;
  std::vector<const Linear*> linears_;
  RowSet rows_;
  Rows input_;  // as floats, which adapters read
  int panels_ = 0;
  int parts_ = 1;  // the most of any input
};

}  // namespace

std::unique_ptr<Stage> make_matmul_stage(std::vector<Projection> projections, RowSet rows, Rows input,
                                         StageContext& context) {
  context.use(input.buffer);
  context.need_workspace(sizeof(PanelWorkspace));
  for (const Projection& projection : projections) {
    context.use(projection.linear.input.buffer);
    if (projection.gate) context.use(projection.gate->input.buffer);
    if (projection.residual) context.use(projection.residual->buffer);
    context.use(projection.out.buffer);
  }
  return std::make_unique<MatMulStage>(std::move(projections), rows, input, context);
}

}  // namespace suri::cpu
