#pragma once

#include <span>

#include "graph/program.h"

namespace suri {

// Floats in a row of any value.
inline constexpr int kMaxWidth = 1 << 24;

// Rows that a convolution sees at once.
inline constexpr int kMaxConvolutionSize = 256;

// Of a RelativeBias.
inline constexpr int kMaxBiasDistance = 4096;

// The width of an op's result for inputs of these widths. Back ends rely on the checks made here.
int op_width(const Op& op, std::span<const int> inputs, const Program& program);

}  // namespace suri
