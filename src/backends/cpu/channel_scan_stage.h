#pragma once

#include "backends/cpu/stage.h"

// The scans whose decay differs within a head.
namespace suri::cpu {

std::unique_ptr<Stage> make_scan_stage(const op::MambaScan& scan, std::span<const Rows> inputs, Rows out,
                                       StageContext& context);
std::unique_ptr<Stage> make_scan_stage(const op::Wkv& wkv, std::span<const Rows> inputs, Rows out,
                                       StageContext& context);

}  // namespace suri::cpu
