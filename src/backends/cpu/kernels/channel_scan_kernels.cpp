#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector_math.h"

// A lane is a column of the state, so nothing is summed across lanes.
namespace suri::cpu::SURI_ISA {
namespace {

// `count` is kLanes for all but a last vector, and then the loads and stores are plain ones.
SURI_INLINE void scan_channel_vector(const ChannelScan& scan, ptrdiff_t channel, int count) {
  for (ptrdiff_t token = 0; token < scan.tokens; ++token) {
    const F32 value = load_some(scan.values.first + token * scan.values.stride + channel, count);
    const F32 step = softplus(load_some(scan.steps.first + token * scan.steps.stride + channel, count));
    const F32 change = step * value;
    const float* keys = scan.keys.first + token * scan.keys.stride;
    const float* queries = scan.queries.first + token * scan.queries.stride;
    F32 sum = value * load_some(scan.skip + channel, count);
    for (ptrdiff_t n = 0, at = channel; n < scan.rows; ++n, at += scan.stride) {
      const F32 decay = exp(step * load_some(scan.rates + at, count));
      const F32 updated = fma(splat(keys[n]), change, load_some(scan.state + at, count) * decay);
      store_some(scan.state + at, updated, count);
      sum = fma(updated, splat(queries[n]), sum);
    }
    store_some(scan.out.first + token * scan.out.stride + channel, sum, count);
  }
}

void scan_some_channels(const ChannelScan& scan) {
  int channel = 0;
  for (; channel + kLanes <= scan.channels; channel += kLanes) scan_channel_vector(scan, channel, kLanes);
  if (channel < scan.channels) scan_channel_vector(scan, channel, scan.channels - channel);
}

// V vectors from `column` on, each with `count` columns.
template <bool Replaces, int V>
SURI_INLINE void scan_wkv_columns(const WkvScan& scan, ptrdiff_t column, int count) {
  for (ptrdiff_t token = 0; token < scan.tokens; ++token) {
    const auto row = [&](auto rows) { return rows.first + token * rows.stride; };
    F32 values[V];
    F32 recalled[V] = {};
    F32 sums[V] = {};
    SURI_UNROLL for (int v = 0; v < V; ++v) values[v] =
        load_some(row(scan.values) + column + v * kLanes, count);
    for (ptrdiff_t n = 0; Replaces && n < scan.size; ++n) {
      const float* state = scan.state + n * scan.size + column;
      const F32 probe = splat(row(scan.probes)[n]);
      SURI_UNROLL for (int v = 0; v < V; ++v) recalled[v] =
          fma(load_some(state + v * kLanes, count), probe, recalled[v]);
    }
    for (ptrdiff_t n = 0; n < scan.size; ++n) {
      float* state = scan.state + n * scan.size + column;
      const F32 query = splat(row(scan.queries)[n]);
      const F32 key = splat(row(scan.keys)[n]);
      const F32 decay = splat(row(scan.decays)[n]);
      const F32 gain = Replaces ? splat(row(scan.gains)[n]) : F32{};
      SURI_UNROLL for (int v = 0; v < V; ++v) {
        const F32 old = load_some(state + v * kLanes, count);
        F32 updated = fma(key, values[v], old * decay);
        if constexpr (Replaces) updated = fma(gain, recalled[v], updated);
        store_some(state + v * kLanes, updated, count);
        sums[v] = fma(Replaces ? updated : old, query, sums[v]);
      }
    }
    SURI_UNROLL for (int v = 0; v < V; ++v) store_some(row(scan.out) + column + v * kLanes, sums[v], count);
  }
}

template <bool Replaces>
void scan_wkv_head(const WkvScan& scan) {
  constexpr int kVectors = 4;  // which hides the latency of a multiply-add
  int column = 0;
  for (; column + kVectors * kLanes <= scan.size; column += kVectors * kLanes)
    scan_wkv_columns<Replaces, kVectors>(scan, column, kLanes);
  for (; column < scan.size; column += kLanes)
    scan_wkv_columns<Replaces, 1>(scan, column, scan.size - column);
}

}  // namespace

void add_channel_scan_kernels(KernelTable& table) {
  table.scan_channels = scan_some_channels;
  table.scan_wkv = [](const WkvScan& scan) {
    (scan.probes.first != nullptr ? scan_wkv_head<true> : scan_wkv_head<false>)(scan);
  };
}

}  // namespace suri::cpu::SURI_ISA
