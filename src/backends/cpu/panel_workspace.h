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

  // Multiplies `panel` by `tokens` of the input's `rows` rows, token t being row `row_of(t)`.
  template <class RowOf>
  void multiply(const Frame& frame, const Matrix& matrix, const std::byte* panel, const std::byte* next_panel,
                const MatrixInput& input, int rows, int tokens, RowOf row_of, Sums& out) {
    for (int token = 0; token < tokens; ++token) inputs[token] = input.at(frame, row_of(token));
    matrix.kernel.multiply(
        {panel, next_panel, matrix.columns, inputs, input.slab_stride(rows), tokens, out[0], unpacked});
  }
};

// Tokens in each product, when `count` are cut into as few as can be. A multiple of 30 fills every tile.
inline int product_tokens(int count) {
  if (count <= kProductTokens) return std::max(count, 1);
  return std::min(round_up(divide_up(count, divide_up(count, kProductTokens)), 30), kProductTokens);
}

}  // namespace suri::cpu
