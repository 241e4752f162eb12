#pragma once

#include "backends/cpu/kernels/byte_dot.h"
#include "backends/cpu/kernels/tiling.h"
#include "backends/cpu/kernels/unpackers.h"

namespace suri::cpu::SURI_ISA {

// A slab of a panel, from the tile's first row.
struct SlabWeights {
  const std::byte* packed;
  const std::byte* bytes;  // the same weights unpacked: [kSlabValues / 4][kPanelRows] words
  size_t row;
  int blocks;
};

// Hides where a pointer came from. Or the compiler would keep words for their other nibble, in registers that
// the sums need, and work out each address apart.
SURI_INLINE void conceal(const std::byte*& pointer) { asm volatile("" : "+r"(pointer)); }

constexpr int integer_tile_vectors(int tokens) { return kRegisters == 32 || tokens == 1 ? 4 : 2; }

// Adds one slab's products to `out`, for V vectors of rows and T tokens. The integer sums are exact, and
// each output then sees the same float operations, whatever V and T are and wherever the weights come from.
template <class Format, bool Unpacked, int V, int T, class Ahead>
class IntegerTile {
 public:
  [[gnu::noinline]] static void run(const SlabWeights& weights, const std::byte* const* inputs,
                                    size_t input_offset, float* out, Ahead& ahead) {
    IntegerTile tile(weights, inputs, input_offset, out, ahead);
    if constexpr (Format::kBlockValues == 32) {
      for (size_t block = 0, blocks = weights.blocks; block < blocks; ++block) {
        tile.ahead_.step();
        tile.add_small_block(block);
        tile.block_ = tile.block_.after(Format::kBlockBytes);
      }
    } else {
      tile.add_large_block();
    }
    ahead = tile.ahead_;
  }

 private:
  using Dot = ByteDot<Format>;
  using Sums = I32[T][V];
  static constexpr size_t kGroupBytes =
      Format::kBlockBytes * V * kLanes * Format::kGroupValues / Format::kBlockValues;
  static constexpr bool kHasReadyScales = requires(Lanes block) { Format::ready_scale(block, 0); };
  static constexpr size_t kGroupSteps = Format::kGroupValues / 4;
  static constexpr size_t kRunSteps = Dot::kSafeSteps >= kGroupSteps ? kGroupSteps : Dot::kSafeSteps;
  static_assert(kGroupSteps % kRunSteps == 0 && (kRunSteps == kGroupSteps || !Dot::kNeedsBias));

  SURI_INLINE IntegerTile(const SlabWeights& weights, const std::byte* const* inputs, size_t input_offset,
                          float* out, Ahead& ahead)
      : block_(Lanes{weights.packed, weights.packed}.down(weights.row)),
        bytes_(Unpacked ? weights.bytes + 4 * weights.row : nullptr),
        out_(out + weights.row),
        ahead_(ahead) {
    SURI_UNROLL for (int t = 0; t < T; ++t) {
      inputs_[t] = inputs[t] + input_offset;
      conceal(inputs_[t]);
    }
  }

  SURI_INLINE const Slab32& small(int t) const { return *reinterpret_cast<const Slab32*>(inputs_[t]); }
  SURI_INLINE const Slab256& large(int t) const { return *reinterpret_cast<const Slab256*>(inputs_[t]); }
  SURI_INLINE float* out(size_t t, size_t v) const { return out_ + kPanelRows * t + kLanes * v; }
  SURI_INLINE Lanes lanes(size_t v) const { return block_.down(v * kLanes); }

  // `group` counts from the start of the slab.
  SURI_INLINE I32 start(int t, size_t group) const {
    if constexpr (!Dot::kNeedsBias) return I32{};
    if constexpr (Format::kBlockValues == 32) return Dot::start(splat(small(t).bias[group]));
    if constexpr (Format::kGroupValues == 16) return Dot::start(splat(large(t).bias[group]));
    return Dot::start(Dot::join(splat(large(t).bias[2 * group]), splat(large(t).bias[2 * group + 1])));
  }

  SURI_INLINE U32 weights(size_t group, size_t step, size_t v) const {
    if constexpr (Unpacked) {
      return load<U32>(bytes_ + 4 * (step % kRunSteps * kPanelRows + v * kLanes));
    } else {
      return Format::weights(lanes(v), group, step);
    }
  }

  SURI_INLINE void pass_steps(size_t steps) {
    if constexpr (Unpacked) bytes_ += 4 * steps * kPanelRows;
  }

  SURI_INLINE void sum_run(size_t group, size_t first_step, Sums& sums) {
    SURI_UNROLL for (int t = 0; t < T; ++t) {
      const I32 bias = start(t, group);
      SURI_UNROLL for (int v = 0; v < V; ++v) sums[t][v] = bias;
    }
    size_t offset = Format::kGroupValues * group;
    asm("" : "+r"(offset));
    SURI_UNROLL for (size_t step = first_step; step < first_step + kRunSteps; ++step) {
      conceal(Unpacked ? bytes_ : block_.words);
      ahead_.template keep_pace<kGroupBytes, kGroupSteps>(step);
      typename Dot::Weights ready[V];
      SURI_UNROLL for (int v = 0; v < V; ++v) ready[v] = Dot::prepare(weights(group, step, v));
      SURI_UNROLL for (int t = 0; t < T; ++t) {
        const I32 values = splat(load<int32_t>(inputs_[t] + offset + 4 * step));
        SURI_UNROLL for (int v = 0; v < V; ++v) sums[t][v] = Dot::add(sums[t][v], ready[v], values);
      }
    }
    pass_steps(kRunSteps);
  }

  SURI_INLINE void add_small_block(size_t block) {
    Sums totals;
    SURI_UNROLL for (size_t step = 0; step < kGroupSteps; step += kRunSteps) {
      Sums sums;
      sum_run(block, step, sums);
      SURI_UNROLL for (int i = 0; i < T * V; ++i) {
        totals[i / V][i % V] = (step == 0 ? I32{} : totals[i / V][i % V]) + Dot::finish(sums[i / V][i % V]);
      }
    }
    F32 scales[V];
    SURI_UNROLL for (int v = 0; v < V; ++v) scales[v] = Format::scale(lanes(v));
    SURI_UNROLL for (int t = 0; t < T; ++t) {
      const F32 input_scale = splat(small(t).scales[block]);
      SURI_UNROLL for (int v = 0; v < V; ++v) {
        F32 result = fma(to_floats(totals[t][v]) * scales[v], input_scale, load<F32>(out(t, v)));
        if constexpr (Format::kHasMinimum) {
          result = fma(Format::minimum(lanes(v)), splat(small(t).totals[block]), result);
        }
        store(out(t, v), result);
      }
    }
  }

  // Where no two steps fit in a short sum, each is scaled at once, and the registers are for the totals.
  SURI_INLINE void add_wide_group(size_t group, Sums& totals) {
    Lanes scales = block_.after(4 * group);
    SURI_UNROLL for (size_t step = 0; step < kGroupSteps; ++step, pass_steps(1)) {
      ahead_.template keep_pace<kGroupBytes, kGroupSteps>(step);
      typename Dot::Weights ready[V];
      SURI_UNROLL for (int v = 0; v < V; ++v) ready[v] = Dot::prepare(weights(group, step, v));
      SURI_UNROLL for (int t = 0; t < T; ++t) {
        const I32 values = splat(load<int32_t>(inputs_[t] + Format::kGroupValues * group + 4 * step));
        if constexpr (T > 1) conceal(scales.words);  // so that they are read again, from a plain address
        SURI_UNROLL for (int v = 0; v < V; ++v) {
          totals[t][v] = Dot::add_scaled(totals[t][v], Dot::add(I32{}, ready[v], values),
                                         Format::ready_scale(scales.down(v * kLanes), 0));
          Dot::pin(totals[t][v]);
        }
      }
    }
  }

  SURI_INLINE I32 group_scale(const U32* quad_scales, size_t group, int v) const {
    if constexpr (kHasReadyScales) {
      return Format::ready_scale(lanes(v), group);
    } else {
      return Dot::scale(quad_scales[v], group & 3);
    }
  }

  SURI_INLINE void add_group(size_t group, const U32* quad_scales, Sums& totals) {
    if (group * Format::kGroupValues % 32 == 0) ahead_.step();
    SURI_UNROLL for (size_t step = 0; step < kGroupSteps; step += kRunSteps) {
      Sums sums;
      sum_run(group, step, sums);
      SURI_UNROLL for (int v = 0; v < V; ++v) {
        const I32 scale = group_scale(quad_scales, group, v);
        SURI_UNROLL for (int t = 0; t < T; ++t) {
          totals[t][v] = Dot::add_scaled(totals[t][v], sums[t][v], scale);
        }
      }
      if constexpr (!kHasReadyScales || T * V > kRegisters / 4)
        asm volatile("" : "+m"(totals));  // the registers are for the inner sums
    }
  }

  SURI_INLINE void add_quad(size_t quad, Sums& totals) {
    U32 scales[V];
    SURI_UNROLL for (int v = 0; v < V; ++v) scales[v] = Format::group_scales(lanes(v), quad);
    asm volatile("" : "+m"(scales));
    // Written out, the shifts are constants. A large tile does not need that, and would be long.
    if constexpr (Unpacked) {
      for (size_t i = 0; i < 4; ++i) add_group(4 * quad + i, scales, totals);
    } else {
      add_group(quad << 2, scales, totals);
      add_group(quad << 2 | 1, scales, totals);
      add_group(quad << 2 | 2, scales, totals);
      add_group(quad << 2 | 3, scales, totals);
    }
  }

  SURI_INLINE void add_large_block() {
    Sums totals;
    SURI_UNROLL for (int i = 0; i < T * V; ++i) totals[i / V][i % V] = I32{};
    constexpr size_t kQuads = kSlabValues / Format::kGroupValues / 4;
    if constexpr (kRunSteps == 1) {
      for (size_t group = 0; group < 4 * kQuads; ++group) add_wide_group(group, totals);
    } else if constexpr (kHasReadyScales) {
      for (size_t group = 0; group < 4 * kQuads; ++group) add_group(group, nullptr, totals);
    } else if constexpr (!Unpacked && T <= 2 &&
                         Format::kGroupValues == 16) {  // whose shifts repeat only after two quads
      for (size_t half = 0; half < 2; ++half) {
        add_quad(half << 1, totals);
        add_quad(half << 1 | 1, totals);
      }
    } else {
      for (size_t quad = 0; quad < kQuads; ++quad) add_quad(quad, totals);
    }
    SURI_UNROLL for (int v = 0; v < V; ++v) {
      const F32 scale = Format::scale(lanes(v));
      F32 results[T];
      SURI_UNROLL for (int t = 0; t < T; ++t) results[t] = to_floats(totals[t][v]) * scale;
      if constexpr (Format::kHasMinimum) subtract_minimums(v, results);
      SURI_UNROLL for (int t = 0; t < T; ++t) {
        store(out(t, v), fma(results[t], splat(large(t).scale), load<F32>(out(t, v))));
      }
    }
  }

  SURI_INLINE void subtract_minimums(int v, F32 (&results)[T]) const {
    constexpr size_t kPairs = kSlabValues / Format::kGroupValues / 2;
    I32 pairs[kPairs];
    SURI_UNROLL for (size_t i = 0; i < kPairs; ++i) pairs[i] = I32(Format::minimum_pair(lanes(v), i));
    const F32 scale = -Format::minimum(lanes(v));
    SURI_UNROLL for (int t = 0; t < T; ++t) {
      I32 total = {};
      const int16_t* sums = Format::kGroupValues == 32 ? large(t).sums : large(t).half_sums;
      SURI_UNROLL for (size_t i = 0; i < kPairs; ++i) total =
          dot_shorts(total, pairs[i], splat(load<int32_t>(sums + 2 * i)));
      results[t] = fma(to_floats(total), scale, results[t]);
    }
  }

  Lanes block_;
  const std::byte* bytes_;
  const std::byte* inputs_[T];
  float* out_;
  InTile<Ahead> ahead_;
};

}  // namespace suri::cpu::SURI_ISA
