#include "backends/cpu/kernels/float_tile.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/page_decoding.h"
#include "backends/cpu/kernels/vector_math.h"

// A page of keys is a panel whose rows are positions, so both products of attention are float tiles.
namespace suri::cpu::SURI_ISA {
namespace {

// The next page that the segment reads after `page`, or `fallback`.
const std::byte* page_after(const std::byte* const* pages, int page, const std::byte* fallback) {
  while (++page < kSegmentPages) {
    if (pages[page] != nullptr) return pages[page];
  }
  return fallback;
}

SURI_INLINE RowSpan within_page(RowSpan rows, int page) {
  const auto clamp = [&](int row) { return lesser(greater(row - page * kPageRows, 0), kPageRows); };
  return {clamp(rows.begin), clamp(rows.end)};
}

SURI_INLINE bool is_quantized(TensorType type) {
  return type == TensorType::kQ8_0 || type == TensorType::kQ4_0;
}
SURI_INLINE int blocks_of(int size) { return (size + kCacheBlock - 1) / kCacheBlock; }

template <class Element>
void score_pages(const SegmentProduct& segment) {
  const float* queries[kSegmentQueries];
  for (int q = 0; q < segment.queries; ++q) queries[q] = segment.query + ptrdiff_t{q} * segment.key_size;
  const int page_bytes = static_cast<int>(Element::kBytes) * kPageRows * segment.key_size;
  const int steps = float_prefetch_steps(segment.queries, kPageRows, segment.key_size);
  for (int page = 0; page < kSegmentPages; ++page) {
    if (segment.keys[page] == nullptr) continue;
    const std::byte* next = page_after(segment.keys, page, page_after(segment.values, -1, nullptr));
    FloatProduct product{segment.keys[page], kPageRows, kPageRows, 0, segment.key_size, false, kSegmentRows};

    if (is_quantized(segment.key_type)) {
      const auto decode =
          segment.key_type == TensorType::kQ8_0 ? decode_keys<ByteCodes> : decode_keys<NibbleCodes>;
      decode(product.weights, blocks_of(segment.key_size), next, segment.decoded);
      product.weights = reinterpret_cast<const std::byte*>(segment.decoded);
      next = product.weights;  // the decoding has asked for the next page
    }
    for_each_float_tile(segment.queries, Trickle(next), {next, page_bytes, steps},
                        [&](ptrdiff_t first, auto count, auto& ahead) {
                          constexpr int kCount = decltype(count)::kValue;
                          const RowSpan any = within_page(
                              {segment.visible[first].begin, segment.visible[first + kCount - 1].end}, page);
                          if (any.begin >= any.end) return;
                          float* scores = segment.scores + first * kSegmentRows + ptrdiff_t{page} * kPageRows;
                          multiply_floats<Element, kCount>(product, queries + first, scores, ahead);
                        });
  }
}

void cap_scores(float* scores, RowSpan rows, float cap) {
  for (int i = rows.begin / kLanes * kLanes; i < rows.end; i += kLanes) {
    store(scores + i, tanh(load<F32>(scores + i) * (1 / cap)) * cap);
  }
}

void bias_scores(float* scores, RowSpan rows, QueryBias bias, int max_distance) {
  static_assert(kLanes <= kBiasPadding);
  for (int i = rows.begin / kLanes * kLanes; i < rows.end; i += kLanes) {
    const int distance = lesser(greater(i - bias.origin, -max_distance - kLanes), max_distance);
    store(scores + i, load<F32>(scores + i) + load<F32>(bias.by_distance + distance));
  }
}

// Turns the visible scores into weights. A row's lane depends only on its index, and so does the sum's order.
SoftmaxPart weigh_scores(float* scores, RowSpan rows) {
  if (rows.begin >= rows.end) return {-kInfinity, 0};
  const int start = rows.begin / kLanes * kLanes;
  const int last = (rows.end - 1) / kLanes * kLanes;
  const auto hide_others = [&](int at) {
    const I32 index = lane_numbers() + at;
    const I32 seen = (index >= rows.begin) & (index < rows.end);
    store(scores + at, seen ? load<F32>(scores + at) : splat(-kInfinity));
  };
  hide_others(start);
  hide_others(last);
  F32 tops = splat(-kInfinity);
  for (int i = start; i <= last; i += kLanes) tops = greater(tops, load<F32>(scores + i));
  const float top = max_lane(tops);
  F32 sums = {};
  for (int i = start; i <= last; i += kLanes) {
    const F32 weights = exp(load<F32>(scores + i) - top);
    store(scores + i, weights);
    sums += weights;
  }
  return {top, sum_lanes(sums)};
}

// A tile reads only the rows that all its queries see; each query adds the rest alone, in the same order.
template <class Element, int Count, class Ahead>
SURI_INLINE void mix_tile(const SegmentProduct& segment, int page, FloatProduct product, ptrdiff_t first,
                          Ahead& prefetcher) {
  const float* weights[Count];
  RowSpan rows[Count];
  for (int q = 0; q < Count; ++q) {
    weights[q] = segment.scores + (first + q) * kSegmentRows + ptrdiff_t{page} * kPageRows;
    rows[q] = within_page(segment.visible[first + q], page);
  }
  const auto mix = [&](auto count, int q, int begin, int end) {
    if (begin >= end) return;
    product.first_term = begin;
    product.end_term = end;
    multiply_floats<Element, decltype(count)::kValue>(
        product, weights + q, segment.out + (first + q) * product.out_stride, prefetcher);
  };
  const int shared_begin = rows[Count - 1].begin;
  const int shared_end = greater(rows[0].end, shared_begin);
  for (int q = 0; q < Count; ++q) mix(Constant<1>{}, q, rows[q].begin, lesser(shared_begin, rows[q].end));
  mix(Constant<Count>{}, 0, shared_begin, shared_end);
  for (int q = 0; q < Count; ++q) mix(Constant<1>{}, q, shared_end, rows[q].end);
}

template <class Element>
void mix_pages(const SegmentProduct& segment) {
  __builtin_memset(segment.out, 0, sizeof(float) * segment.queries * segment.value_size);
  const int page_bytes = static_cast<int>(Element::kBytes) * kPageRows * segment.value_size;
  const int steps = float_prefetch_steps(segment.queries, segment.value_size, kPageRows);
  for (int page = 0; page < kSegmentPages; ++page) {
    if (segment.values[page] == nullptr) continue;
    const std::byte* next = page_after(segment.values, page, segment.next_keys);
    const auto stride = static_cast<size_t>(segment.value_size);
    FloatProduct product{segment.values[page], stride, segment.value_size, 0, 0, true, stride};

    if (is_quantized(segment.value_type)) {
      const auto decode =
          segment.value_type == TensorType::kQ8_0 ? decode_values<ByteCodes> : decode_values<NibbleCodes>;
      const RowSpan any =
          within_page({segment.visible[0].begin, segment.visible[segment.queries - 1].end}, page);
      decode(product.weights, blocks_of(segment.value_size), any, next, segment.decoded);
      product.weights = reinterpret_cast<const std::byte*>(segment.decoded);
      product.weight_stride = blocks_of(segment.value_size) * kCacheBlock;
      next = product.weights;  // the decoding has asked for the next page
    }
    for_each_float_tile(segment.queries, Trickle(next), {next, page_bytes, steps},
                        [&](int first, auto count, auto& ahead) {
                          mix_tile<Element, decltype(count)::kValue>(segment, page, product, first, ahead);
                        });
  }
}

void attend_segment(const SegmentProduct& segment) {
  (segment.key_type == TensorType::kF16 ? score_pages<Halves> : score_pages<Singles>)(segment);
  for (ptrdiff_t q = 0; q < segment.queries; ++q) {
    float* scores = segment.scores + q * kSegmentRows;
    const RowSpan rows = segment.visible[q];
    if (segment.softcap != 0) cap_scores(scores, rows, segment.softcap);
    if (segment.biases != nullptr) bias_scores(scores, rows, segment.biases[q], segment.max_distance);
    segment.parts[q] = weigh_scores(scores, rows);
  }
  (segment.value_type == TensorType::kF16 ? mix_pages<Halves> : mix_pages<Singles>)(segment);
}

void merge_parts(SoftmaxPart& total, float* total_out, SoftmaxPart part, const float* part_out, int size) {
  if (part.sum == 0) return;
  if (total.sum == 0) {
    total = part;
    __builtin_memcpy(total_out, part_out, sizeof(float) * size);
    return;
  }
  const float top = greater(total.top, part.top);
  const F32 factors = exp(F32{total.top - top, part.top - top});
  total = {top, total.sum * factors[0] + part.sum * factors[1]};
  for (int i = 0; i < size; i += kLanes) {
    store(total_out + i,
          fma(load<F32>(part_out + i), splat(factors[1]), load<F32>(total_out + i) * factors[0]));
  }
}

}  // namespace

void add_attention_kernels(KernelTable& table) {
  table.attend = attend_segment;
  table.merge = merge_parts;
}

}  // namespace suri::cpu::SURI_ISA
