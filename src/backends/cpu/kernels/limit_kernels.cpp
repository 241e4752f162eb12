#include "backends/cpu/kernels/byte_dot.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/unpackers.h"

// Loops that do nothing but read or multiply, to measure what the processor can do.
namespace suri::cpu::SURI_ISA {
namespace {

constexpr int kIndependentSums = 12;

// Makes the compiler produce a value, in a register, and forget what it is.
template <class Vector>
SURI_INLINE void keep(Vector& value) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(value));
#elif defined(__x86_64__) && !defined(SURI_KEEP_LOOPS)
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+m"(value));
#endif
}

// One core keeps more reads in flight over several streams than over one.
void read_streams(const std::byte* data, size_t bytes, int streams) {
  const size_t length = bytes / streams / 64 * 64;
  uint32_t sum = 0;
  for (size_t offset = 0; offset < length; offset += 64) {
    for (int stream = 0; stream < streams; ++stream) sum ^= load<uint32_t>(data + stream * length + offset);
  }
  asm volatile("" : : "r"(sum));
}

int64_t multiply_bytes(int rounds) {
  using Dot = ByteDot<Q4_K>;
  I32 sums[kIndependentSums] = {};
  I32 operand = splat(0x01020304);
  for (int round = 0; round < rounds; ++round) {
    SURI_UNROLL for (I32& sum : sums) {
      keep(operand);
      sum = Dot::add(sum, Dot::prepare(U32(operand)), operand);
      keep(sum);
    }
  }
  return int64_t{rounds} * kIndependentSums * kLanes * 4;
}

int64_t multiply_singles(int rounds) {
  F32 sums[kIndependentSums] = {};
  F32 operand = splat(0.5F);
  for (int round = 0; round < rounds; ++round) {
    SURI_UNROLL for (F32& sum : sums) {
      keep(operand);
      sum = fma(operand, operand, sum);
      keep(sum);
    }
  }
  return int64_t{rounds} * kIndependentSums * kLanes;
}

}  // namespace

void add_limit_kernels(KernelTable& table) {
  table.read_streams = read_streams;
  table.multiply_bytes = multiply_bytes;
  table.multiply_floats = multiply_singles;
}

}  // namespace suri::cpu::SURI_ISA
