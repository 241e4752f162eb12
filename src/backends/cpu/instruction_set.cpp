#include "backends/cpu/instruction_set.h"

#include <cstdlib>
#include <string>

#include "base/error.h"

namespace suri::cpu {

// clang-format off
namespace generic { KernelTable make_kernels(); }
namespace avx2 { KernelTable make_kernels(); }
namespace avx512 { KernelTable make_kernels(); }
// clang-format on

namespace {

std::vector<InstructionSet> detect_instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  // Every processor with AVX2 and FMA also has F16C.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512vnni");
  if (has_avx512) sets.push_back({"avx512", avx512::make_kernels()});
  if (has_avx2) sets.push_back({"avx2", avx2::make_kernels()});
#endif
  sets.push_back({"generic", generic::make_kernels()});
  return sets;
}

}  // namespace

const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> sets = detect_instruction_sets();
  return sets;
}

const InstructionSet& choose_instruction_set(std::string_view name) {
  if (const char* forced = std::getenv("SURI_ISA"); name.empty() && forced != nullptr) name = forced;
  std::string names;
  for (const InstructionSet& set : instruction_sets()) {
    if (name.empty() || set.name == name) return set;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", set.name);
  }
  throw ArgumentError("SURI_ISA: this processor has no instruction set {}; it has {}", quote(name), names);
}

}  // namespace suri::cpu
