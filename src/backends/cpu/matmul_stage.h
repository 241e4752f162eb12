#pragma once

#include <optional>

#include "backends/cpu/stage.h"

namespace suri::cpu {

struct Linear {
  op::MatMul op;
  MatrixInput input;
  int first_slot = 0;  // of its narrow rows in an adapter; the stage sets it
};

// out = function(gate) linear, or residual + linear, or just linear.
struct Projection {
  Linear linear;
  std::optional<Linear> gate;
  Activation function = Activation::kSilu;
  std::optional<Rows> residual;
  Rows out;
};

// Projections of one input, shared out by panel.
std::unique_ptr<Stage> make_matmul_stage(std::vector<Projection> projections, RowSet rows, Rows input,
                                         StageContext& context);

}  // namespace suri::cpu
