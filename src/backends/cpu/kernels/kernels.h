#pragma once

#include "backends/cpu/kernel_table.h"

// Each source file of this folder fills in its part of the table.
namespace suri::cpu::SURI_ISA {

void add_matrix_kernels(KernelTable& table);
MatrixKernel expanding_kernel(TensorType type);
void add_low_rank_kernels(KernelTable& table);
void add_quantize_kernels(KernelTable& table);
void add_attention_kernels(KernelTable& table);
void add_recurrent_kernels(KernelTable& table);
void add_channel_scan_kernels(KernelTable& table);
void add_row_kernels(KernelTable& table);
void add_limit_kernels(KernelTable& table);

}  // namespace suri::cpu::SURI_ISA
