#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

// A matrix's tally, ready to add to; null if none are kept.
InputTally* tally_of(WeightId matrix, StageContext& context);

// `for_each_input(add)` calls `add(expert, row)` for each row of input. Threads share out the columns, so
// that each sum keeps its order.
template <class ForEachInput>
void add_to_tally(const Frame& frame, InputTally* tally, const ForEachInput& for_each_input) {
  if (tally == nullptr) return;
  constexpr size_t kTaskColumns = 256;
  const size_t columns = tally->squares.size() / tally->counts.size();
  frame.threads.for_each(static_cast<int>(divide_up(columns, kTaskColumns)), [&](int task, int /*thread*/) {
    const size_t end = std::min((task + 1) * kTaskColumns, columns);
    for_each_input([&](int expert, const float* row) {
      double* squares = &tally->squares[expert * columns];
      for (size_t column = task * kTaskColumns; column < end; ++column)
        squares[column] += row[column] * row[column];
      if (task == 0) ++tally->counts[expert];
    });
  });
}

// For a product by one matrix, or by one for each head of the input.
std::unique_ptr<Stage> make_tally_stage(WeightId matrix, RowSet rows, Rows input, StageContext& context);

}  // namespace suri::cpu
