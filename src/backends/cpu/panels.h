#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernel_table.h"

namespace suri::cpu {

// Interleaves kPanelRows consecutive rows, as kernel_table.h describes. The panel takes as many bytes.
void pack_panel(TensorType type, int64_t columns, const std::byte* rows, std::byte* panel);

// Puts one row in its place.
void pack_row(TensorType type, int64_t columns, const std::byte* source, int row, std::byte* panel);

// Copies one row back out, as a file would hold it.
void unpack_row(TensorType type, int64_t columns, const std::byte* panel, int row, std::byte* target);

}  // namespace suri::cpu
