#include "backends/cpu/matmul_stage.h"

#include "backends/cpu/panel_workspace.h"

namespace suri::cpu {
namespace {

class MatMulStage final : public Stage {
 public:
  MatMulStage(std::vector<Projection> projections, RowSet rows)
      : projections_(std::move(projections)), rows_(rows) {
    for (const Projection& projection : projections_) {
      panels_ += divide_up(projection.out.width, kPanelRows);
      parts_ = std::max(
          {parts_, projection.linear.input.parts, projection.gate ? projection.gate->input.parts : 1});
    }
  }

  // Consecutive tasks take consecutive panels for the same tokens, whose inputs so stay in the cache.
  void run(const Frame& frame) const override {
    const int rows = frame.step.row_count(rows_);
    const int run = divide_up(rows, runs_for_threads(frame, rows, panels_));
    const int chunk = divide_up(product_tokens(run * parts_), parts_);
    const int height = strip_rows(frame, rows, panels_);
    const int strips = panels_ * (kPanelRows / height);
    frame.threads.for_each(divide_up(rows, chunk) * strips, [&](int task, int thread) {
      const int first = task / strips * chunk;
      const Block block{frame, thread, rows, first, std::min(chunk, rows - first)};
      int row = task % strips * height;
      for (const Projection& projection : projections_) {
        if (row < projection.out.width) return block.project(projection, {row, height});
        if ((row -= round_up(projection.out.width, kPanelRows)) < 0) return;
      }
    });
  }

 private:
  // The tokens of one task.
  struct Block {
    const Frame& frame;
    int thread;
    int rows;
    int first;
    int tokens;

    void multiply(const Linear& linear, Strip strip, PanelId next, PanelWorkspace::Sums& sums) const {
      const Matrix& matrix = frame.weights.matrix(linear.op.matrix);
      const int parts = linear.input.parts;
      const auto row_of = [&](int index) { return first * parts + index; };
      multiply_panel(frame, thread, {linear.op.matrix, strip.panel()}, strip, next,
                     Operands{linear.input, rows, tokens * parts, row_of}, sums);
      for (int token = 0; parts == 2 && token < tokens; ++token) {
        frame.kernels.add(sums[2 * token], sums[2 * token + 1], sums[token], kPanelRows);
      }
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
  RowSet rows_;
  int panels_ = 0;
  int parts_ = 1;  // the most of any input
};

}  // namespace

std::unique_ptr<Stage> make_matmul_stage(std::vector<Projection> projections, RowSet rows,
                                         StageContext& context) {
  context.need_workspace(sizeof(PanelWorkspace));
  for (const Projection& projection : projections) {
    context.use(projection.linear.input.buffer);
    if (projection.gate) context.use(projection.gate->input.buffer);
    if (projection.residual) context.use(projection.residual->buffer);
    context.use(projection.out.buffer);
  }
  return std::make_unique<MatMulStage>(std::move(projections), rows);
}

}  // namespace suri::cpu
