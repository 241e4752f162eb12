#include "backends/cpu/instruction_set.h"

#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/machine.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace suri::cpu {

// clang-format off
namespace generic { KernelTable make_kernels(); }
namespace avx2 { KernelTable make_kernels(); }
namespace avxvnni { KernelTable make_kernels(); }
namespace avx512bw { KernelTable make_kernels(); }
namespace avx512 { KernelTable make_kernels(); }
namespace neon { KernelTable make_kernels(); }
// clang-format on

namespace {

#if defined(__x86_64__) && !defined(SURI_AVX2_ONLY)

#ifndef SURI_EMULATED
#define SURI_EMULATED ""
#endif

bool is_emulated(std::string_view name) {
  return std::string_view(SURI_EMULATED).find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool has_avx512bw() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl");
}

// Clang 14's __builtin_cpu_supports has no name for it.
bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0;
}

#endif

std::vector<InstructionSet> detect_instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  // Every processor with AVX2 and FMA also has F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
#ifndef SURI_AVX2_ONLY
    if (is_emulated("avx512") || (has_avx512bw() && __builtin_cpu_supports("avx512vnni")))
      sets.push_back({"avx512", avx512::make_kernels()});
    if (is_emulated("avx512bw") || has_avx512bw()) sets.push_back({"avx512bw", avx512bw::make_kernels()});
    if (is_emulated("avxvnni") || has_avx_vnni()) sets.push_back({"avxvnni", avxvnni::make_kernels()});
#endif
    sets.push_back({"avx2", avx2::make_kernels()});
  }
#elif defined(__aarch64__)
  if (has_arm_dot_product()) sets.push_back({"neon", neon::make_kernels()});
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
