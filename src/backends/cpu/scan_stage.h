#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

// Both scans first find what each token brings to each head, row by row. Then a task takes some columns of
// one head's state through all the tokens of one range. The inputs are in the op's order.
std::unique_ptr<Stage> make_scan_stage(const op::Mamba2Scan& scan, std::span<const Rows> inputs, Rows out,
                                       StageContext& context);
std::unique_ptr<Stage> make_scan_stage(const op::DeltaNet& net, std::span<const Rows> inputs, Rows out,
                                       StageContext& context);

}  // namespace suri::cpu
