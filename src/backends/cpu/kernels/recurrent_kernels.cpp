#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector_math.h"

// A lane is a channel, or a column of a head's state, so nothing is summed across lanes.
namespace suri::cpu::SURI_ISA {
namespace {

constexpr int kRecurrentVectors = 4;  // at a time, which hides the latency of a multiply-add

// One token's channels and the next one's are a whole row apart: too far for the processor to foresee.
SURI_INLINE void prefetch_floats(const float* first, int count) {
  for (int i = 0; i < count; i += 16) __builtin_prefetch(first + i);
}

// V vectors from `channel` on, each with `count` channels.
template <int V>
SURI_INLINE void convolve_channels(const ConvolutionRow& row, ptrdiff_t channel, int count) {
  F32 sums[V];
  SURI_UNROLL for (int v = 0; v < V; ++v) {
    sums[v] = row.bias == nullptr ? F32{} : load_some(row.bias + channel + v * kLanes, count);
  }
  for (int j = 0; j < row.size; ++j) {
    const float* taps = row.taps + j * row.stride + channel;
    const float* x = row.rows[j] + channel;
    SURI_UNROLL for (int v = 0; v < V; ++v) {
      sums[v] = fma(load_some(taps + v * kLanes, count), load_some(x + v * kLanes, count), sums[v]);
    }
  }
  float* out = row.out + channel;
  SURI_UNROLL for (int v = 0; v < V; ++v) store_some(out + v * kLanes, sums[v], count);
}

void convolve_row(const ConvolutionRow& row) {
  constexpr int kWidth = kRecurrentVectors * kLanes;
  int channel = 0;
  for (; channel + kWidth <= row.channels; channel += kWidth) {
    prefetch_floats(row.rows[row.size - 1] + row.stride + channel, kWidth);
    prefetch_floats(row.out + row.stride + channel, kWidth);
    convolve_channels<kRecurrentVectors>(row, channel, kLanes);
  }
  for (; channel < row.channels; channel += kLanes)
    convolve_channels<1>(row, channel, row.channels - channel);
}

void find_time_steps(const op::TimeStep& time, const float* x, const float* bias, const float* rates,
                     float* steps, float* decays, int heads) {
  for (int i = 0; i < heads; i += kLanes) {
    const int count = heads - i;
    const F32 input = load_some(x + i, count) + (bias == nullptr ? F32{} : load_some(bias + i, count));
    const F32 step = lesser(greater(softplus(input), splat(time.least)), splat(time.most));
    store_some(steps + i, step, count);
    store_some(decays + i, exp(step * load_some(rates + i, count)), count);
  }
}

template <class Float>
SURI_INLINE Float* row_of(TokenRows<Float> rows, int token) {
  return rows.first + token * rows.stride;
}

// V vectors of columns, from `column` on, through all the tokens.
template <bool DeltaRule, int V>
class ScanTile {
 public:
  SURI_INLINE ScanTile(const ScanProduct& scan, int column, float* state, ptrdiff_t stride)
      : scan_(scan), column_(column), state_(state), stride_(stride) {}

  SURI_INLINE void run() {
    if constexpr (DeltaRule) recall_first_key();
    for (int token = 0; token < scan_.tokens; ++token) {
      if (token + 2 < scan_.tokens) prefetch(token + 2);
      token == 0 ? advance<true>(token) : advance<false>(token);
    }
  }

 private:
  SURI_INLINE int columns_from(int v) const { return scan_.columns - column_ - v * kLanes; }

  SURI_INLINE F32 value(int token, int v) const {
    return load_some(row_of(scan_.values, token) + column_ + v * kLanes, columns_from(v));
  }

  SURI_INLINE void prefetch(int token) const {
    prefetch_floats(row_of(scan_.keys, token), scan_.rows);
    prefetch_floats(row_of(scan_.queries, token), scan_.rows);
    prefetch_floats(row_of(scan_.values, token) + column_, V * kLanes);
    prefetch_floats(row_of(scan_.out, token) + column_, V * kLanes);
    prefetch_floats(row_of(scan_.decays, token), 1);
    prefetch_floats(row_of(scan_.gains, token), 1);
  }

  SURI_INLINE void recall_first_key() {
    for (int n = 0; n < scan_.rows; ++n) {
      const F32 key = splat(scan_.keys.first[n]);
      SURI_UNROLL for (int v = 0; v < V; ++v) {
        recalled_[v] = fma(load<F32>(state_ + n * stride_ + v * kLanes), key, recalled_[v]);
      }
    }
  }

  // One pass over the state also recalls the next token's key, in the order of `recall_first_key`.
  // The first pass asks for the same columns of the next head, which lies behind this one.
  template <bool First>
  SURI_INLINE void advance(int token) {
    const F32 decay = splat(*row_of(scan_.decays, token));
    F32 changes[V];
    F32 sums[V];
    SURI_UNROLL for (int v = 0; v < V; ++v) {
      changes[v] = DeltaRule ? value(token, v) - decay * recalled_[v] : value(token, v);
      changes[v] *= *row_of(scan_.gains, token);
      sums[v] = value(token, v) * scan_.skip;
      recalled_[v] = F32{};
    }
    const float* keys = row_of(scan_.keys, token);
    const float* next_keys = row_of(scan_.keys, lesser(token + 1, scan_.tokens - 1));
    const float* queries = row_of(scan_.queries, token);
    float* row = state_;
    const ptrdiff_t head_stride = scan_.state_stride;
    const float* next_head = scan_.state + scan_.rows * head_stride + column_;
    for (ptrdiff_t n = 0, rows = scan_.rows; n < rows; ++n, row += stride_) {
      if constexpr (First) {
        SURI_UNROLL for (int i = 0; i < V * kLanes; i += 16)
            __builtin_prefetch(next_head + n * head_stride + i, 0, 2);
      }
      const F32 key = splat(keys[n]);
      const F32 next_key = splat(next_keys[n]);
      const F32 query = splat(queries[n]);
      SURI_UNROLL for (int v = 0; v < V; ++v) {
        const F32 updated = fma(key, changes[v], load<F32>(row + v * kLanes) * decay);
        store(row + v * kLanes, updated);
        sums[v] = fma(updated, query, sums[v]);
        if constexpr (DeltaRule) recalled_[v] = fma(updated, next_key, recalled_[v]);
      }
    }
    SURI_UNROLL for (int v = 0; v < V; ++v) {
      store_some(row_of(scan_.out, token) + column_ + v * kLanes, sums[v], columns_from(v));
    }
  }

  const ScanProduct& scan_;
  int column_;
  float* state_;
  ptrdiff_t stride_;
  F32 recalled_[V] = {};  // S' key, before the decay
};

// Works on a copy of the columns if they do not fill their vectors, or if many tokens pass over them: rows
// that lie a power of two apart would use only a part of the cache.
template <bool DeltaRule, int V>
[[gnu::noinline]] void scan_columns(const ScanProduct& scan, int column) {
  constexpr int kWidth = V * kLanes;
  constexpr int kTokensWorthACopy = 8;
  const int count = scan.columns - column;
  const bool copy = count < kWidth || (scan.tokens >= kTokensWorthACopy && scan.state_stride != kWidth);
  float* state = scan.state + column;
  for (int n = 0; copy && n < scan.rows; ++n) {
    for (int i = 0; i < kWidth; i += kLanes) {
      store(scan.workspace + n * kWidth + i, load_some(state + n * scan.state_stride + i, count - i));
    }
  }
  ScanTile<DeltaRule, V>(scan, column, copy ? scan.workspace : state, copy ? kWidth : scan.state_stride)
      .run();
  for (int n = 0; copy && n < scan.rows; ++n) {
    for (int i = 0; i < kWidth; i += kLanes) {
      store_some(state + n * scan.state_stride + i, load<F32>(scan.workspace + n * kWidth + i), count - i);
    }
  }
}

template <bool DeltaRule>
void scan_all_columns(const ScanProduct& scan) {
  static_assert(kRecurrentVectors * kLanes <= kScanColumns);
  int column = 0;
  for (; column + kRecurrentVectors * kLanes <= scan.columns; column += kRecurrentVectors * kLanes) {
    scan_columns<DeltaRule, kRecurrentVectors>(scan, column);
  }
  for (; column < scan.columns; column += kLanes) scan_columns<DeltaRule, 1>(scan, column);
}

void scan_head(const ScanProduct& scan) {
  (scan.delta_rule ? scan_all_columns<true> : scan_all_columns<false>)(scan);
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  table.convolve = convolve_row;
  table.time_steps = find_time_steps;
  table.scan = scan_head;
}

}  // namespace suri::cpu::SURI_ISA
