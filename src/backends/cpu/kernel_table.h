#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/ops.h"
#include "quant/tensor_type.h"

// What the stages ask of an instruction set. Kernels are pure: no threads and no allocation.
namespace suri::cpu {

// A panel is this many rows of a matrix, interleaved so that a vector lane is a row. Each field of a block
// keeps its place: the 2- or 4-byte field at offset o of row r lies at o * kPanelRows + r * its size.
inline constexpr int kPanelRows = 64;

// Inputs are handed to the integer kernels in slabs of this many values.
inline constexpr int kSlabValues = 256;

// `bias` is minus the sum of a group of values, in the form of the instruction set's accumulator.
// Shifted left, it cancels the offset of unsigned weights.
struct Slab32 {  // with a scale for each 32 values; a row's last slab may be partly filled
  int8_t values[kSlabValues];
  int32_t bias[8];
  float scales[8];
  float totals[8];  // scale times the sum of the values
};

struct Slab256 {  // with one scale
  int8_t values[kSlabValues];
  int32_t bias[16];
  int16_t sums[8];        // of each 32 values, in the order 0 2 1 3 4 6 5 7
  int16_t half_sums[16];  // of each 16, likewise
  float scale;
};

enum class InputForm { kFloats, kSlab32, kSlab256 };

// The most tokens in one PanelProduct: their sums stay in the first-level cache.
inline constexpr int kProductTokens = 96;
inline constexpr size_t kProductWorkspaceBytes = size_t{kPanelRows} * (kSlabValues + 104);  // and scales

struct PanelProduct {
  const std::byte* panel;
  const std::byte* next_panel;  // what the caller reads next, to prefetch
  int columns;
  const std::byte* const* inputs;  // for each token: its floats, or its first slab
  size_t slab_stride;              // bytes from a token's slab to its next
  int tokens;
  float* out;  // [tokens][kPanelRows]
  std::byte* workspace;
};

inline constexpr int kHalfPanelRows = kPanelRows / 2;

struct MatrixKernel {
  InputForm input = InputForm::kFloats;
  void (*multiply)(const PanelProduct&) = nullptr;
  // The same bits, for only the kHalfPanelRows from `first_row`. It takes the tokens one by one.
  void (*multiply_half)(const PanelProduct&, int first_row) = nullptr;
};

// An adapter's down matrix lies in groups of this many rows, as [group][run][row][kLowRankRun].
inline constexpr int kLowRankGroup = 4;
inline constexpr int kLowRankRun = 16;

// out[t][i] = gains[i] scale (row i of one group times inputs[t])
struct LowRankDown {
  const std::byte* group;
  int columns;
  const float* gains;
  float scale;
  int tokens;
  const float* const* inputs;
  float* const* out;
};

// out[t][i] += the sum over k of inputs[t][k] weights[k][i], in the order of k.
struct LowRankUp {
  const std::byte* weights;  // [rank][kPanelRows]
  int rank;
  int width;  // a panel, or half of one
  int tokens;
  const float* const* inputs;
  float* out;  // [tokens][kPanelRows]
};

struct LowRankKernel {
  void (*down)(const LowRankDown&);
  void (*up)(const LowRankUp&);
};

// Attention is summed in segments of this many rows, counted from row 0, and merged in rising order.
inline constexpr int kSegmentPages = 4;
inline constexpr int kSegmentRows = kSegmentPages * kPageRows;
inline constexpr int kSegmentQueries = 48;

// Stored values, and the results of attention, are padded to a multiple of this many.
inline constexpr int kValuePadding = 16;

// A softmax that is not yet divided by its sum.
struct SoftmaxPart {
  float top;  // the largest score, which the weights are relative to
  float sum;  // of the weights; 0 if no row was seen
};

// Values in a block of the quantized cache types.
inline constexpr int kCacheBlock = 32;

// A head's relative bias is a table by distance, from -(max_distance + kBiasPadding) to as far above 0.
// The padding lets a whole vector be read at either end.
inline constexpr int kBiasPadding = 16;

struct QueryBias {
  const float* by_distance;  // points to distance 0
  int origin;                // the query's own row, counted from the start of the segment
};

// One head's rows in one segment, and some queries that read them.
struct SegmentProduct {
  const std::byte* keys[kSegmentPages];    // each a panel; null if no query sees the page
  const std::byte* values[kSegmentPages];  // each [kPageRows][value_size], in whole blocks
  const std::byte* next_keys;              // what the caller reads next, to prefetch
  TensorType key_type;                     // F16, F32, Q8_0 or Q4_0
  TensorType value_type;
  int key_size;
  int value_size;  // padded
  int queries;
  const float* query;       // [queries][key_size], scaled
  const RowSpan* visible;   // [queries], within the segment; both ends never fall from one query to the next
  float softcap;            // 0 for none
  const QueryBias* biases;  // [queries], or null
  int max_distance;         // of the biases
  float* decoded;           // scratch for a quantized page of keys or values as floats
  float* scores;            // [queries][kSegmentRows], scratch
  SoftmaxPart* parts;       // [queries]
  float* out;               // [queries][value_size]
};

// y = bias + the sum over j of taps[j] rows[j], for some channels of one token.
struct ConvolutionRow {
  const float* const* rows;  // [size], the oldest first
  const float* taps;
  ptrdiff_t stride;  // floats from one j to the next in the taps, and from one token to the next
  int size;
  const float* bias;  // may be null
  int channels;
  float* out;
};

// A run of floats for each token.
template <class Float>
struct TokenRows {
  Float* first;
  ptrdiff_t stride;
};

// The most columns in one ScanProduct. With 128 rows, their state stays in the first-level cache.
inline constexpr int kScanColumns = 64;

// Some columns of one head's state S, taken through consecutive tokens:
//   S = decay S + key (gain (value - recalled))'    out = S' query + skip value
// With the delta rule, `recalled` is decay S' key; without it, 0.
struct ScanProduct {
  bool delta_rule;
  float* state;  // [rows][state_stride]
  ptrdiff_t state_stride;
  int rows;
  int columns;
  int tokens;
  TokenRows<const float> keys;     // [rows]
  TokenRows<const float> queries;  // [rows]
  TokenRows<const float> values;   // [columns]
  TokenRows<const float> decays;   // one value
  TokenRows<const float> gains;    // one value
  float skip;
  TokenRows<float> out;  // [columns]
  float* workspace;      // [rows][kScanColumns]
};

// Some channels of op::MambaScan, through consecutive tokens.
struct ChannelScan {
  float* state;        // [rows][stride]
  const float* rates;  // the same
  const float* skip;
  ptrdiff_t stride;
  int rows;
  int channels;
  int tokens;
  TokenRows<const float> values;   // [channels]
  TokenRows<const float> steps;    // [channels], before the softplus
  TokenRows<const float> keys;     // [rows]
  TokenRows<const float> queries;  // [rows]
  TokenRows<float> out;
};

// One head of op::Wkv, through consecutive tokens. Each row has `size` values.
struct WkvScan {
  float* state;
  int size;
  int tokens;
  TokenRows<const float> queries, keys, values, decays;
  TokenRows<const float> probes, gains;  // RWKV-7's a and b, or null
  TokenRows<float> out;
};

struct KernelTable {
  // A null `multiply` if the type does not run.
  MatrixKernel (*matrix)(TensorType type);
  // `remainders`, unless null, gets what the rounding left over.
  void (*quantize32)(const float* x, int size, std::byte* slabs, size_t slab_stride, float* remainders);
  void (*quantize256)(const float* x, int size, std::byte* slabs, size_t slab_stride, float* remainders);

  LowRankKernel low_rank_singles;
  LowRankKernel low_rank_halves;

  // To measure the processor's limits. The last two return the multiply-adds that they did.
  void (*read_streams)(const std::byte* data, size_t bytes, int streams);
  int64_t (*multiply_bytes)(int rounds);
  int64_t (*multiply_floats)(int rounds);

  void (*attend)(const SegmentProduct&);
  void (*merge)(SoftmaxPart& total, float* total_out, SoftmaxPart part, const float* part_out, int size);

  void (*convolve)(const ConvolutionRow&);
  void (*scan)(const ScanProduct&);
  void (*scan_channels)(const ChannelScan&);
  void (*scan_wkv)(const WkvScan&);
  // For each of `heads`. `bias` may be null.
  void (*time_steps)(const op::TimeStep& time, const float* x, const float* bias, const float* rates,
                     float* steps, float* decays, int heads);

  // Over `size` floats. The result may be one of the inputs; `gain`, `bias` and `factors` may be null.
  void (*norm)(const op::Norm& norm, const float* x, const float* gain, const float* bias, float* y);
  void (*activate)(Activation function, const float* x, const float* factors, float* y, int size);
  void (*add)(const float* x, const float* other, float* y, int size);
  void (*scale)(const float* x, float factor, float* y, int size);
  void (*scale_and_add)(const float* x, float factor, float offset, float* y, int size);
  void (*xielu)(const op::Xielu& xielu, const float* x, float* y, int size);
  float (*sum)(const float* x, int size);
  float (*sum_squares)(const float* x, float centre, int size);
  void (*add_scaled)(const float* x, float factor, float* y, int size);  // y += factor x
  // y = length x / sqrt(the sum of squares + epsilon)
  void (*set_length)(const float* x, float length, float epsilon, float* y, int size);
  void (*softmax)(const float* x, float* y, int size);
  void (*rotate)(RopeStyle style, const float* x, const float* angles, int pairs, float* y);
  void (*to_halves)(const float* x, uint16_t* y, int size);
};

}  // namespace suri::cpu
