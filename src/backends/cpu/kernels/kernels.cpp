#include "backends/cpu/kernels/kernels.h"

namespace suri::cpu::SURI_ISA {

KernelTable make_kernels() {
  KernelTable table{};
  add_matrix_kernels(table);
  add_low_rank_kernels(table);
  add_quantize_kernels(table);
  add_attention_kernels(table);
  add_recurrent_kernels(table);
  add_channel_scan_kernels(table);
  add_row_kernels(table);
  add_limit_kernels(table);
  return table;
}

}  // namespace suri::cpu::SURI_ISA
