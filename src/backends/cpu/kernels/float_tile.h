#pragma once

#include "backends/cpu/kernels/tiling.h"

namespace suri::cpu::SURI_ISA {

struct Singles {
  static constexpr size_t kBytes = 4;
  SURI_INLINE static F32 read(const std::byte* source) { return load<F32>(source); }
};

struct Halves {
  static constexpr size_t kBytes = 2;
  SURI_INLINE static F32 read(const std::byte* source) { return load_halves(source); }
};

struct Bfloats {
  static constexpr size_t kBytes = 2;
  SURI_INLINE static F32 read(const std::byte* source) { return load_bfloats(source); }
};

inline constexpr int kFloatTileTokens = 6;
inline constexpr int kFloatPrefetchTerms = 16;  // terms between two steps of the prefetcher

// out[t][i] (+)= the sum over k of inputs[t][k] weights[k][i], in the order of k.
struct FloatProduct {
  const std::byte* weights;
  size_t weight_stride;  // elements from one k to the next
  int width;             // a multiple of kLanes
  int first_term;
  int end_term;
  bool accumulate;
  size_t out_stride;  // floats from one token to the next
};

// Enough independent sums to hide the latency of a multiply-add, and no more than the registers hold.
constexpr int float_tile_vectors(int tokens) {
  if (kRegisters == 32) return 4;
  return tokens == 1 ? 8 : tokens == 2 ? 4 : 2;
}

template <class Element, int V, int T, class Ahead>
[[gnu::noinline]] void float_tile(const FloatProduct& product, size_t column, const float* const* inputs,
                                  float* out, Ahead& ahead) {
  InTile<Ahead> prefetcher = ahead;
  const float* rows[T];
  F32 sums[T][V];
  const auto target = [&](size_t t, size_t v) { return out + t * product.out_stride + column + v * kLanes; };
  SURI_UNROLL for (int t = 0; t < T; ++t) {
    rows[t] = inputs[t];
    SURI_UNROLL for (int v = 0; v < V; ++v) sums[t][v] = product.accumulate ? load<F32>(target(t, v)) : F32{};
  }
  const size_t stride = product.weight_stride * Element::kBytes;
  const std::byte* weights = product.weights + product.first_term * stride + column * Element::kBytes;
  for (ptrdiff_t k = product.first_term, end = product.end_term; k < end;) {
    prefetcher.step();
    for (const ptrdiff_t stop = lesser(k + kFloatPrefetchTerms, end); k < stop; ++k, weights += stride) {
      prefetcher.template keep_pace<V * kLanes * Element::kBytes>();
      F32 values[V];
      SURI_UNROLL for (size_t v = 0; v < V; ++v) values[v] =
          Element::read(weights + v * kLanes * Element::kBytes);
      SURI_UNROLL for (int t = 0; t < T; ++t) {
        const F32 input = splat(rows[t][k]);
        SURI_UNROLL for (int v = 0; v < V; ++v) sums[t][v] = fma(values[v], input, sums[t][v]);
      }
    }
  }
  SURI_UNROLL for (int i = 0; i < T * V; ++i) store(target(i / V, i % V), sums[i / V][i % V]);
  ahead = prefetcher;
}

// The whole width, for T tokens.
template <class Element, int T, class Ahead>
SURI_INLINE void multiply_floats(const FloatProduct& product, const float* const* inputs, float* out,
                                 Ahead& prefetcher) {
  constexpr int kVectors = float_tile_vectors(T);
  int column = 0;
  for (; column + kVectors * kLanes <= product.width; column += kVectors * kLanes) {
    float_tile<Element, kVectors, T>(product, column, inputs, out, prefetcher);
  }
  for (; column < product.width; column += kLanes)
    float_tile<Element, 1, T>(product, column, inputs, out, prefetcher);
}

// Calls `body(first, Constant<size>, ahead)` for each tile, with the way of prefetching that suits their
// number. There must be a token.
template <class Body>
SURI_INLINE void for_each_float_tile(int tokens, Trickle for_one, Prefetcher for_many, const Body& body) {
  if (tokens <= kFloatTileTokens) {
    with_constant<1, kFloatTileTokens>(tokens, [&](auto size) { body(0, size, for_one); });
  } else {
    for_each_tile<kFloatTileTokens, kFloatTileTokens + 1>(
        tokens, [&](int first, auto size) { body(first, size, for_many); });
  }
}

// How often the prefetcher steps in a product of this size.
SURI_INLINE int float_prefetch_steps(int tokens, int width, int terms) {
  const int tiles = (tokens + kFloatTileTokens - 1) / kFloatTileTokens;
  const int columns = greater(width / (float_tile_vectors(tokens) * kLanes), 1);
  return tiles * columns * ((terms + kFloatPrefetchTerms - 1) / kFloatPrefetchTerms);
}

}  // namespace suri::cpu::SURI_ISA
