#pragma once

#include <string_view>
#include <vector>

#include "backends/cpu/kernel_table.h"

namespace suri::cpu {

struct InstructionSet {
  std::string_view name;
  KernelTable kernels;
};

// Those that this build has and this processor runs, the fastest first.
const std::vector<InstructionSet>& instruction_sets();

// The set of that name. With no name, the one that the variable SURI_ISA names, or else the fastest.
const InstructionSet& choose_instruction_set(std::string_view name);

}  // namespace suri::cpu
