#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

// A thread's memory for multiplying panels.
struct alignas(64) PanelWorkspace {
  using Sums = float[kProductTokens][kPanelRows];

  Sums sums;
  Sums gate_sums;
  std::byte unpacked[kProductWorkspaceBytes];
  const std::byte* inputs[kProductTokens];

  static PanelWorkspace& of(const Frame& frame, int thread) {
    return *reinterpret_cast<PanelWorkspace*>(frame.workspace(thread));
  }
};

// The rows of a matrix that one task takes: a panel, or half of one.
struct Strip {
  int first;
  int rows;

  int panel() const { return first / kPanelRows; }
  int offset() const { return first % kPanelRows; }  // of its rows in the panel, and so among the sums
  int width_within(int width) const { return std::min(rows, width - first); }
};

struct PanelId {
  WeightId matrix;
  int index;
  int expert = 0;
};

// Some of an input's `rows` rows.
template <class RowOf>
struct Operands {
  const MatrixInput& input;
  int rows;
  int count;
  RowOf row_of;  // from 0 to count - 1
};

template <class RowOf>
Operands(const MatrixInput&, int, int, RowOf) -> Operands<RowOf>;

// `next` is the panel that this thread will most likely want next. It may be one past a matrix's last.
template <class RowOf>
void multiply_panel(const Frame& frame, int thread, PanelId panel, Strip strip, PanelId next,
                    const Operands<RowOf>& operands, PanelWorkspace::Sums& out) {
  PanelWorkspace& workspace = PanelWorkspace::of(frame, thread);
  for (int i = 0; i < operands.count; ++i) workspace.inputs[i] = operands.input.at(frame, operands.row_of(i));
  const Matrix& matrix = frame.weights.matrix(panel.matrix);
  const Matrix& following = frame.weights.matrix(next.matrix);
  const std::byte* weights = frame.weights.panel(panel.matrix, panel.index, panel.expert, thread);
  const PanelProduct product{weights,
                             following.data == nullptr ? weights : following.panel(next.index, next.expert),
                             matrix.columns,
                             workspace.inputs,
                             operands.input.slab_stride(operands.rows),
                             operands.count,
                             out[0],
                             workspace.unpacked};
  strip.rows == kPanelRows ? matrix.kernel.multiply(product)
                           : matrix.kernel.multiply_half(product, strip.offset());
}

// Tokens in each product, when `count` are cut into as few as can be. A multiple of 30 fills every tile.
inline int product_tokens(int count) {
  if (count <= kProductTokens) return std::max(count, 1);
  return std::min(round_up(divide_up(count, divide_up(count, kProductTokens)), 30), kProductTokens);
}

// Whole panels are read faster, so they are halved only for a lone token whose `panels` would leave threads
// idle.
inline int strip_rows(const Frame& frame, int rows, int panels) {
  const bool halves = rows == 1 && 2 * panels <= frame.threads.size() && frame.weights.streamed_bytes() == 0;
  return halves ? kHalfPanelRows : kPanelRows;
}

// Into how many runs to cut the rows of a step, so that `panels` panels give every thread some tasks.
// Each run reads the weights again, so the `rows` of a product are not cut much below a tile.
inline int runs_for_threads(const Frame& frame, int rows, int panels) {
  if (frame.weights.streamed_bytes() > 0) return 1;
  constexpr int kRunsPerThread = 2;
  constexpr int kLeastRows = 4;
  return std::clamp(kRunsPerThread * (frame.threads.size() - 1) / panels, 1, std::max(rows / kLeastRows, 1));
}

}  // namespace suri::cpu
