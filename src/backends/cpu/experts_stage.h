#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

struct ExpertsOperands {
  op::Experts op;
  RowSet rows = RowSet::kAll;
  MatrixInput gate_input;
  MatrixInput up_input;
  Rows input;  // as floats, which tallies and adapters read
  Rows routing;
  Rows out;
};

// Groups the tokens by expert, so that each expert's weights are read once.
std::unique_ptr<Stage> make_experts_stage(const ExpertsOperands& operands, StageContext& context);

}  // namespace suri::cpu
