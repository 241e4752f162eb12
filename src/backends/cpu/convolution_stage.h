#pragma once

#include "backends/cpu/stage.h"

namespace suri::cpu {

// A task takes some channels of one range through its tokens, and then renews their part of the tail.
std::unique_ptr<Stage> make_convolution_stage(const op::Convolve& convolve, Rows input, Rows out,
                                              StageContext& context);

}  // namespace suri::cpu
