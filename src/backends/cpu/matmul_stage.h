#pragma once

#include <optional>

#include "backends/cpu/stage.h"

namespace suri::cpu {

struct Linear {
  op::MatMul op;
  MatrixInput input;
};

// out = function(gate) linear, or residual + linear, or just linear.
struct Projection {
  Linear linear;
  std::optional<Linear> gate;
  Activation function = Activation::kSilu;
  std::optional<Rows> residual;
  Rows out;
};

// Projections that do not depend on each other, shared out by panel.
std::unique_ptr<Stage> make_matmul_stage(std::vector<Projection> projections, RowSet rows,
                                         StageContext& context);

}  // namespace suri::cpu
