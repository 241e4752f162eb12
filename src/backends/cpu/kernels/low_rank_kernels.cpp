#include "backends/cpu/kernels/float_tile.h"
#include "backends/cpu/kernels/kernels.h"

namespace suri::cpu::SURI_ISA {
namespace {

// A rank is too narrow to fill the lanes, so here they are columns, and are folded in a fixed order at the
// end.
template <class Element, int T>
void low_rank_down_tile(const LowRankDown& product, const float* const* inputs, float* const* out) {
  constexpr size_t kRowBytes = kLowRankRun * Element::kBytes;
  constexpr size_t kRunBytes = kLowRankGroup * kRowBytes;
  constexpr size_t kAheadBytes = 2048;
  F32 sums[T][kLowRankGroup] = {};
  const auto add_terms = [&](const std::byte* weights, int column, int count) __attribute__((always_inline)) {
    F32 values[T];
    SURI_UNROLL for (int t = 0; t < T; ++t) values[t] = load_some(inputs[t] + column, count);
    SURI_UNROLL for (size_t i = 0; i < kLowRankGroup; ++i) {
      const F32 row = Element::read(weights + i * kRowBytes);
      SURI_UNROLL for (int t = 0; t < T; ++t) sums[t][i] = fma(row, values[t], sums[t][i]);
    }
  };
  const std::byte* run = product.group;
  int column = 0;
  for (; column + kLowRankRun <= product.columns; column += kLowRankRun, run += kRunBytes) {
    if constexpr (T == 1) Trickle(run + kAheadBytes).keep_pace<kRunBytes>();
    SURI_UNROLL for (int lane = 0; lane < kLowRankRun; lane += kLanes)
        add_terms(run + lane * Element::kBytes, column + lane, kLanes);
  }
  for (; column < product.columns; column += kLanes, run += kLanes * Element::kBytes)
    add_terms(run, column, product.columns - column);
  SURI_UNROLL for (int t = 0; t < T; ++t) {
    SURI_UNROLL for (int i = 0; i < kLowRankGroup; ++i) out[t][i] =
        sum_lanes(sums[t][i]) * (product.gains[i] * product.scale);
  }
}

template <class Element>
void low_rank_down(const LowRankDown& product) {
  for_each_tile<3>(product.tokens, [&](int first, auto size) {
    low_rank_down_tile<Element, decltype(size)::kValue>(product, product.inputs + first, product.out + first);
  });
}

template <class Element>
void low_rank_up(const LowRankUp& product) {
  const FloatProduct whole{product.weights, kPanelRows, product.width, 0, product.rank, true, kPanelRows};
  Prefetcher none;
  for_each_tile<4>(product.tokens, [&](size_t first, auto size) {
    multiply_floats<Element, decltype(size)::kValue>(whole, product.inputs + first,
                                                     product.out + first * kPanelRows, none);
  });
}

}  // namespace

void add_low_rank_kernels(KernelTable& table) {
  table.low_rank_singles = {low_rank_down<Singles>, low_rank_up<Singles>};
  table.low_rank_halves = {low_rank_down<Halves>, low_rank_up<Halves>};
}

}  // namespace suri::cpu::SURI_ISA
