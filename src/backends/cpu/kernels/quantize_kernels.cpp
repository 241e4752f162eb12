#include "backends/cpu/kernels/byte_dot.h"
#include "backends/cpu/kernels/kernels.h"

namespace suri::cpu::SURI_ISA {
namespace {

// Rounds a block to -127..127 and returns its scale. A NaN reaches the scale, and so the result.
template <int Size>
SURI_INLINE float quantize_block(const float* x, int8_t* values, float*& remainders) {
  I32 top_bits = {};  // as integers, magnitudes keep their order and a NaN is the largest
  for (int i = 0; i < Size; i += kLanes) top_bits = greater(top_bits, load<I32>(x + i) & 0x7FFFFFFF);
  const int32_t bits = max_lane(top_bits);
  const auto top = load<float>(&bits);
  const float factor = top > 1e-30F ? 127 / top : 0;
  for (int i = 0; i < Size; i += kLanes) store_bytes(values + i, round_to_ints(load<F32>(x + i) * factor));
  const float scale = top / 127;
  for (int i = 0; remainders != nullptr && i < Size; i += kLanes, remainders += kLanes) {
    const F32 exact = load<F32>(x + i);
    store(remainders, exact - to_floats(round_to_ints(exact * factor)) * scale);
  }
  return scale;
}

struct GroupSum {
  int first = 0;  // of the first two bytes of every four
  int last = 0;
};

// Adds eight bytes at a time, raised by 128, in the four 16-bit fields of a word.
template <int Size>
SURI_INLINE GroupSum sum_group(const int8_t* values) {
  constexpr uint64_t kLowBytes = 0x00FF00FF00FF00FF;
  uint64_t fields = 0;
  for (int i = 0; i < Size; i += 8) {
    const uint64_t raised = load<uint64_t>(values + i) ^ 0x8080808080808080;
    fields += (raised & kLowBytes) + (raised >> 8 & kLowBytes);
  }
  fields += fields >> 32;
  return {static_cast<int>(fields & 0xFFFF) - 64 * Size, static_cast<int>(fields >> 16 & 0xFFFF) - 64 * Size};
}

void quantize32(const float* x, int size, std::byte* slabs, size_t slab_stride, float* remainders) {
  for (size_t index = 0; index < static_cast<size_t>(size) / 32; ++index) {
    auto& slab = *reinterpret_cast<Slab32*>(slabs + index / 8 * slab_stride);
    const size_t block = index % 8;
    slab.scales[block] = quantize_block<32>(x + 32 * index, slab.values + 32 * block, remainders);
    const GroupSum sum = sum_group<32>(slab.values + 32 * block);
    slab.bias[block] = make_bias(sum.first, sum.last);
    slab.totals[block] = slab.scales[block] * static_cast<float>(sum.first + sum.last);
  }
}

void quantize256(const float* x, int size, std::byte* slabs, size_t slab_stride, float* remainders) {
  constexpr int kSumPlaces[] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
  for (const float* end = x + size; x < end; x += kSlabValues, slabs += slab_stride) {
    auto& slab = *reinterpret_cast<Slab256*>(slabs);
    slab.scale = quantize_block<kSlabValues>(x, slab.values, remainders);
    for (size_t pair = 0; pair < 8; ++pair) {
      int total = 0;
      for (size_t group = 2 * pair; group < 2 * pair + 2; ++group) {
        const GroupSum sum = sum_group<16>(slab.values + 16 * group);
        slab.bias[group] = make_bias(sum.first, sum.last);
        slab.half_sums[kSumPlaces[group]] = static_cast<int16_t>(sum.first + sum.last);
        total += sum.first + sum.last;
      }
      slab.sums[kSumPlaces[pair]] = static_cast<int16_t>(total);
    }
  }
}

}  // namespace

void add_quantize_kernels(KernelTable& table) {
  table.quantize32 = quantize32;
  table.quantize256 = quantize256;
}

}  // namespace suri::cpu::SURI_ISA
