#pragma once

#include <type_traits>

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/kernels/simd.h"

namespace suri::cpu::SURI_ISA {

template <int N>
struct Constant {
  static constexpr int kValue = N;
};

// Calls `body(Constant<count>)`, for a count from Min to Max.
template <int Min, int Max, class Body>
SURI_INLINE void with_constant(int count, const Body& body) {
  if constexpr (Max > Min) {
    if (count < Max) return with_constant<Min, Max - 1>(count, body);
  }
  body(Constant<Max>{});
}

// Cuts `count` items into the fewest tiles of at most Max, as equal as can be, since small tiles are slow.
// Calls `body(first, Constant<size>)` for each. Knowing the fewest items spares compiling smaller tiles.
template <int Max, int FewestItems = 1, class Body>
SURI_INLINE void for_each_tile(int count, const Body& body) {
  static_assert((FewestItems - 1) % Max == 0, "only then do the fewest items give the smallest tile");
  const int tiles = (count + Max - 1) / Max;
  for (int first = 0, tile = 0; tile < tiles; ++tile) {
    const int size = count / tiles + (tile < count % tiles);
    with_constant<FewestItems / ((FewestItems + Max - 1) / Max), Max>(
        size, [&](auto constant) { body(first, constant); });
    first += size;
  }
}

// Asks for some memory a few lines at a time, spread evenly over the work that comes before it.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const std::byte* block, ptrdiff_t bytes, int steps)
      : next_(block), end_(block + bytes), stride_((bytes + steps - 1) / steps) {}

  // For work on `bytes` of a panel from `offset`. It runs half as far again ahead, since a block's fields are
  // not read in order, and goes on into the next panel.
  Prefetcher(const PanelProduct& product, ptrdiff_t panel_bytes, ptrdiff_t offset, ptrdiff_t bytes, int steps)
      : stride_((bytes + steps - 1) / steps) {
    const ptrdiff_t start = offset + bytes + bytes / 128 * 64;
    next_ = product.panel + lesser(start, panel_bytes);
    end_ = product.panel + lesser(start + bytes, panel_bytes);
    then_ = product.next_panel + greater(start - panel_bytes, ptrdiff_t{0});
    then_end_ = product.next_panel + greater(start + bytes - panel_bytes, ptrdiff_t{0});
  }

  template <size_t Bytes, size_t Parts = 1>
  SURI_INLINE void keep_pace(size_t /*part*/ = 0) {}

  SURI_INLINE void step() {
    const std::byte* next = next_;
    if (next >= end_) {
      if (then_ == then_end_) return;
      next = then_;
      end_ = then_ = then_end_;
    }
    for (const std::byte* stop = next + lesser(stride_, end_ - next); next < stop; next += 64) {
      __builtin_prefetch(next);
    }
    next_ = next;
  }

 private:
  const std::byte* next_ = nullptr;
  const std::byte* end_ = nullptr;
  const std::byte* then_ = nullptr;
  const std::byte* then_end_ = nullptr;
  ptrdiff_t stride_ = 0;
};

// Asks for as many bytes as the work reads, as it reads them. Where there is little work for each byte, even
// the bursts of a Prefetcher would fill the queue of misses and stop the arithmetic.
class Trickle {
 public:
  explicit Trickle(const std::byte* block) : next_(block) {}

  // For one of the `Parts` of some work that reads `Bytes`.
  template <size_t Bytes, size_t Parts = 1>
  SURI_INLINE void keep_pace(size_t part = 0) {
    constexpr size_t kLines = (Bytes + 63) / 64;
    SURI_UNROLL for (size_t line = kLines * part / Parts; line < kLines * (part + 1) / Parts; ++line)
        __builtin_prefetch(next_ + 64 * line);
    if (part + 1 == Parts) next_ += Bytes;
  }

  SURI_INLINE void step() {}

 private:
  const std::byte* next_;
};

// The same where the amounts are known only as it runs: each call asks for one line, `stride` bytes on.
class Pacer {
 public:
  Pacer(const std::byte* block, ptrdiff_t stride) : next_(block), stride_(stride) {}

  template <size_t Bytes = 0, size_t Parts = 1>
  SURI_INLINE void keep_pace(size_t /*part*/ = 0) {
    __builtin_prefetch(next_, 0, 2);
    next_ += stride_;
  }

  SURI_INLINE void step() {}

 private:
  const std::byte* next_;
  ptrdiff_t stride_;
};

// A tile copies the small ones into registers, and leaves a Prefetcher where it is.
template <class Ahead>
using InTile =
    std::conditional_t<std::is_same_v<Ahead, Trickle> || std::is_same_v<Ahead, Pacer>, Ahead, Ahead&>;

}  // namespace suri::cpu::SURI_ISA
