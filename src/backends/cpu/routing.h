#pragma once

#include <span>

#include "backends/cpu/kernel_table.h"

namespace suri::cpu {

size_t routing_workspace_bytes(int experts);

// One token's row of op::Route. Whatever the logits are, NaN included, it names distinct experts.
void route_token(const op::Route& route, std::span<const float> logits, const float* bias, float* out,
                 const KernelTable& kernels, std::byte* workspace);

}  // namespace suri::cpu
