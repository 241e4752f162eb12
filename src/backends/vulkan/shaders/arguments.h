// What the host tells the shaders. This file is both C++ and GLSL. An address is a uvec2, low word first.
#ifdef __cplusplus
#pragma once

#include <cstdint>

namespace suri::vulkan {

using uint = uint32_t;
struct alignas(8) uvec2 {  // NOLINT(readability-identifier-naming): GLSL's name
  uint x;
  uint y;
};
#endif

const uint kGroupSize = 256;  // threads, in every shader
const uint kNowhere = ~0U;    // in place of an optional place

const uint kPanelRows = 16;      // of a matrix, interleaved in memory
const uint kTileSize = 64;       // rows and tokens that a group of the tiled product computes
const uint kSegmentRows = 256;   // of the cache, that attention sums on their own
const uint kRunTokens = 16;      // the most in one run
const uint kAdaptedRows = 2048;  // of a product, that one group adds an adapter to
const uint kMostExperts = 1024;

// A place is where a value lies in the scratch. Its lowest bit is its row set: 0 for all tokens, 1 for those
// that need output. The rest, times that set's capacity, is its offset in bytes.
struct Frame {
  uvec2 step;       // a StepHeader, and all that it points to
  uvec2 workspace;  // for what does not outlive an op
  uvec2 scratch[2];
  uint capacity[2];
};

// Each `_at` is in bytes from the header.
struct StepHeader {
  uint rows[2];
  uint runs[2];     // consecutive rows of one range,
  uint runs_at[2];  // each as its first row and its count
  uint tokens_at;
  uint outputs_at;
  uint ranges_at;
  uint given_at;  // for each value that the host gives, a GivenRow for each token
};

struct TokenInfo {
  int position[3];
  uint range;
  int index;  // in the cache
  int end;    // of the rows that it sees
};

struct RangeInfo {
  uvec2 slot;
  uint first;
  uint count;
  int cache_index;
  int source_rows;
  uint adapters_at;
  uint adapters;
  uint pages_at[8];  // for each group, where the address of page 0 would be
};

struct GivenRow {
  int table_row;   // negative for none
  uint floats_at;  // 0 for none. With neither, the row is zeros.
};

struct AdapterInfo {
  uvec2 changes;  // a Change for each slot
  float scale;
  uint unused;
};

// A LoRA's factors, with the gains in `down`; or in `up`, a control vector of `size` values.
struct Change {
  uvec2 down;
  uvec2 up;
  uint size;  // the rank; 0 for no change
  uint unused;
};

// A head's keys, or its values, within a page. Offsets are in 32-bit words.
struct Plane {
  uint first;
  uint head_stride;
  uint size;    // values in a head
  uint words;   // of codes in a row; the scales of quantized types follow those of all 64 rows
  uint stripe;  // words of a row that lie together
  uint type;
};

struct Rows {
  uint place;
  uint width;
};

// rows.comp says what each kind takes.
struct RowTask {
  uvec2 vectors[2];
  Rows x;
  Rows other;
  Rows y;
  uint kind;
  uint team;  // threads that share a run
  uint counts[6];
  float numbers[4];
};

const uint kNormTask = 0;
const uint kActivateTask = 1;
const uint kAddTask = 2;
const uint kScaleTask = 3;
const uint kMultiplyTask = 4;
const uint kCopyTask = 5;
const uint kSelectTask = 6;
const uint kConstantTask = 7;
const uint kSumTask = 8;
const uint kMixTask = 9;
const uint kMatchLengthTask = 10;
const uint kKeepOutliersTask = 11;
const uint kXieluTask = 12;
const uint kScaleByPositionTask = 13;
const uint kAnglesTask = 14;
const uint kRopeTask = 15;
const uint kStoreTask = 16;
const uint kRouteTask = 17;
const uint kQuantizeTask = 18;
const uint kCombineTask = 19;
const uint kSteerTask = 20;

struct RowsArguments {
  uvec2 tasks;
  uint count;
  uint set;
};

// Each row has `fan` entries, and each entry is multiplied by one part of the matrix.
const uint kWholeMatrix = 0;
const uint kPartByHead = 1;
const uint kPartByRouting = 2;

struct Entries {
  uint x;
  uint y;
  uint routing;
  uint fan;
  uint x_fan;  // 1 if a row's entries share their input
  uint parts;
  uint weighs;  // the routing's weight multiplies the product
  uint rows;    // of a part
  uint columns;
};

struct ProductArguments {
  uvec2 matrices[2];  // the address of each piece of each part. Of two, the first is the gate.
  uvec2 biases[2];
  uvec2 codebook;
  Entries entries;
  uint piece_shift;  // a piece has 2 to this many rows
  uint residual;
  uint function;
};

struct AdaptArguments {
  Entries entries;
  uint slot;
  uint given;  // for a table that is looked up, in place of an input; else kNowhere
};

struct SortArguments {
  uint routing;
  uint used;
  uint experts;
};

struct EmbedArguments {
  uvec2 matrix;
  uvec2 codebook;
  Rows y;
  uint piece_shift;
  uint given;
};

const uint kSeesAll = 0;
const uint kSeesWindow = 1;
const uint kSeesChunk = 2;
const uint kSeesSource = 3;

struct AttentionLayer {
  uvec2 biases;  // [heads][2 max_distance + 1]
  uvec2 sinks;
  Plane keys;
  Plane values;
  uint heads;
  uint stored_heads;
  uint group;
  uint sees;
  int retention_size;
  int max_distance;
  float scale;
  float softcap;
};

struct AttentionArguments {
  uvec2 layer;
  uint queries;
  uint y;
  uint pieces;  // results for each query. If more than 1, each is that of one segment.
  uint first_segment;
  uint segments;  // that a group walks
  uint wave;      // pieces that one dispatch fills. If two more follow, they carry what earlier waves gave.
};

struct ConvolveArguments {
  uvec2 taps;
  uvec2 bias;
  Rows x;
  uint y;
  uint size;
  uint function;
  uint block;  // floats into the slot
};

const uint kMamba2Scan = 0;
const uint kDeltaNetScan = 1;
const uint kMambaScan = 2;
const uint kWkv6Scan = 3;
const uint kWkv7Scan = 4;

struct ScanLayer {
  uvec2 step_bias;
  uvec2 rates;
  uvec2 skip;
  uint block;
  uint width;
  uint head_size;
  uint depth;   // values of the state for each channel
  uint groups;  // of heads that share keys
  uint is_tiled;
  float least_step;
  float most_step;
  float epsilon;
  uint x_width;
};

struct ScanArguments {
  uvec2 layer;
  uint x[6];
  uint y;
};

struct ReadArguments {
  uvec2 memory;
  uint vectors;
};

#ifdef __cplusplus
}  // namespace suri::vulkan
#endif
