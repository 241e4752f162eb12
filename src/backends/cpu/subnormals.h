#pragma once

#include <cstdint>

namespace suri::cpu {

// While it lives, this thread takes subnormal floats for zeros. A decaying state passes through them, and
// many processors need a hundred cycles for each. The compiler does not know of the mode, so only what is
// called through the kernel table is sure to run under it.
class SubnormalsAsZeros {
 public:
  SubnormalsAsZeros() { set_mode(before_ | kFlush); }
  SubnormalsAsZeros(const SubnormalsAsZeros&) = delete;
  SubnormalsAsZeros& operator=(const SubnormalsAsZeros&) = delete;
  ~SubnormalsAsZeros() { set_mode(before_); }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlush = 0x8040;  // FTZ and DAZ
  static uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(bits)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlush = 1 << 24;  // FZ
  static uint64_t mode() {
    uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr uint64_t kFlush = 0;
  static uint64_t mode() { return 0; }
  static void set_mode(uint64_t /*bits*/) {}
#endif

  uint64_t before_ = mode();
};

}  // namespace suri::cpu
