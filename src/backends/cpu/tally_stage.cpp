#include "backends/cpu/tally_stage.h"

namespace suri::cpu {
namespace {

class TallyStage final : public Stage {
 public:
  TallyStage(InputTally* tally, RowSet rows, Rows input) : tally_(tally), rows_(rows), input_(input) {}

  void run(const Frame& frame) const override {
    const auto heads = static_cast<int>(tally_->counts.size());
    add_to_tally(frame, tally_, [&](const auto& add) {
      for (int row = 0; row < frame.step.row_count(rows_); ++row) {
        for (int head = 0; head < heads; ++head)
          add(head, input_.at(frame, row) + input_.width / heads * head);
      }
    });
  }

 private:
  InputTally* tally_;
  RowSet rows_;
  Rows input_;
};

}  // namespace

InputTally* tally_of(WeightId matrix, StageContext& context) {
  if (context.tallies == nullptr || matrix == kAbsent) return nullptr;
  const Tensor& tensor = context.program.weights[matrix];
  InputTally& tally = (*context.tallies)[matrix];
  tally.counts.resize(tensor.rows() / tensor.shape[1]);
  tally.squares.resize(tally.counts.size() * tensor.columns());
  return &tally;
}

std::unique_ptr<Stage> make_tally_stage(WeightId matrix, RowSet rows, Rows input, StageContext& context) {
  context.use(input.buffer);
  return std::make_unique<TallyStage>(tally_of(matrix, context), rows, input);
}

}  // namespace suri::cpu
