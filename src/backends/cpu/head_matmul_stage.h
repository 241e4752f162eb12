#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

std::unique_ptr<Stage> make_head_matmul_stage(const op::HeadMatMul& matmul, RowSet rows, Rows input, Rows out,
                                              StageContext& context);

}  // namespace suri::cpu
