#include "backends/cpu/head_matmul_stage.h"

#include "backends/cpu/adapting.h"
#include "backends/cpu/row_stage.h"

namespace suri::cpu {
namespace {

// Each head of each token is a row of its own to the kernels.
class HeadMatMulStage final : public Stage {
 public:
  HeadMatMulStage(const op::HeadMatMul& matmul, RowSet rows, Rows input, Rows out, StageContext& context)
      : matrix_(matmul.matrices), rows_(rows), out_(out) {
    const Matrix& matrix = context.weights.matrix(matrix_);
    heads_ = input.width / matrix.columns;
    floats_ = {input.buffer, matrix.columns};
    input_ = {matrix.kernel.input, input.buffer, matrix.columns};
    if (input_.form != InputForm::kFloats)
      input_.buffer = context.add_buffer(input_.bytes(heads_ * context.capacity.tokens));
    context.need_workspace(sizeof(PanelWorkspace));
    context.need_slots(heads_ * context.capacity.tokens);
    context.use(input.buffer);
    context.use(out.buffer);
  }

  void run(const Frame& frame) const override {
    const int rows = frame.step.row_count(rows_);
    if (input_.form != InputForm::kFloats) {
      for_each_row(frame.threads, rows * heads_, [&](int row, int /*thread*/) {
        input_.quantize(frame, floats_.at(frame, row), row, rows * heads_);
      });
    }
    const Matrix& matrix = frame.weights.matrix(matrix_);
    const int chunk = product_tokens(rows);
    if (is_adapted(frame, matrix_)) {
      frame.threads.for_each(divide_up(rows, chunk) * heads_, [&](int task, int /*thread*/) {
        const int first = task / heads_ * chunk;
        adapted_rows(frame, task % heads_, first, std::min(chunk, rows - first)).go_down();
      });
    }
    const int panels = heads_ * matrix.panels;
    frame.threads.for_each(divide_up(rows, chunk) * panels, [&](int task, int thread) {
      const int first = task / panels * chunk;
      const int count = std::min(chunk, rows - first);
      const int head = task % panels / matrix.panels;
      const Strip strip{task % matrix.panels * kPanelRows, kPanelRows};
      const auto row_of = [&](int index) { return (first + index) * heads_ + head; };
      PanelWorkspace::Sums& sums = PanelWorkspace::of(frame, thread).sums;
      multiply_panel(frame, thread, {matrix_, strip.panel(), head}, strip, {matrix_, strip.panel() + 1, head},
                     Operands{input_, rows * heads_, count, row_of}, sums);
      adapted_rows(frame, head, first, count).go_up(strip, sums);
      for (int index = 0; index < count; ++index)
        std::copy_n(sums[index], strip.width_within(matrix.rows),
                    out_.at(frame, first + index) + head * matrix.rows + strip.first);
    });
  }

 private:
  AdaptedRows adapted_rows(const Frame& frame, int head, int first, int count) const {
    const auto row_of = [&](int index) -> AdaptedRows::Row {
      const int slot = (first + index) * heads_ + head;
      return {frame.step.token_of(rows_, first + index), slot, floats_.at(frame, slot)};
    };
    return {frame, matrix_, head, count, row_of};
  }

  WeightId matrix_;
  RowSet rows_;
  Rows out_;
  int heads_;
  Rows floats_;
  MatrixInput input_;
};

}  // namespace

std::unique_ptr<Stage> make_head_matmul_stage(const op::HeadMatMul& matmul, RowSet rows, Rows input, Rows out,
                                              StageContext& context) {
  return std::make_unique<HeadMatMulStage>(matmul, rows, input, out, context);
}

}  // namespace suri::cpu
