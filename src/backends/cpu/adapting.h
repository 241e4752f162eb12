#pragma once

#include <array>

#include "backends/cpu/panel_workspace.h"

// What a step's adapters add. A product takes two turns, with a barrier between: each input goes down to a
// narrow row, and that goes up again into the sums of each panel.
namespace suri::cpu {

// Whether any range of the step has an adapter that changes the matrix.
bool is_adapted(const Frame& frame, WeightId matrix);

// Up to kProductTokens inputs of one part of a matrix.
class AdaptedRows {
 public:
  struct Row {
    int token;
    int slot;  // of its narrow row: no other in the stage has it, and StageContext::need_slots counts it
    const float* input;
  };

  template <class RowOf>
  AdaptedRows(const Frame& frame, WeightId matrix, int part, int count, const RowOf& row_of)
      : frame_(frame), matrix_(matrix), part_(part), count_(frame.adapters.empty() ? 0 : count) {
    for (int i = 0; i < count_; ++i) rows_[i] = row_of(i);
  }

  // One of `shares` of each narrow row.
  void go_down(int share = 0, int shares = 1) const;

  // Asks for the weights that `go_up` reads.
  void prefetch(Strip strip) const {
    if (count_ == 1) prefetch_panel(strip.panel());
  }

  void go_up(Strip strip, PanelWorkspace::Sums& sums) const {
    if (count_ > 0) add_changes(strip, sums);
  }

 private:
  template <class Body>
  void for_each_change(const Body& body) const;
  void prefetch_panel(int panel) const;
  void add_changes(Strip strip, PanelWorkspace::Sums& sums) const;

  const Frame& frame_;
  WeightId matrix_;
  int part_;
  int count_;
  std::array<Row, kProductTokens> rows_;
};

// Into how many shares to cut each of so many tasks that go down.
inline int low_rank_shares(const Frame& frame, int tasks) {
  return std::min(divide_up(2 * frame.threads.size(), std::max(tasks, 1)), 4);
}

void adapt_table_row(const Frame& frame, int token, WeightId table, int64_t row, std::span<float> values);
void adapt_stream(const Frame& frame, int token, int layer, std::span<float> values);

}  // namespace suri::cpu
