// What the two kernels of attention share. A query's piece holds its weighted values, then the highest score
// that the weights are measured from, and then their sum. Segments are folded into it in rising order,
// whether one group walks them all or each has its own.
#define ARGUMENTS AttentionArguments
#include "common.glsl"

ARRAY(AttentionLayers, AttentionLayer, 8, readonly);

AttentionLayer layer;

int first_seen(int index) {
  if (layer.sees == kSeesWindow) return max(index - layer.retention_size + 1, 0);
  return layer.sees == kSeesChunk ? index - index % layer.retention_size : 0;
}

// The rows from x up to y.
ivec2 rows_seen(uint token) {
  return ivec2(first_seen(TOKEN(token).index),
               layer.sees == kSeesSource ? RANGE(TOKEN(token).range).source_rows : TOKEN(token).end);
}

uint first_segment_of(uint range) { return uint(first_seen(RANGE(range).cache_index)) / kSegmentRows; }

Floats piece_of(uint query, uint piece) {
  return Floats(plus(frame.workspace, 4 * (query * args.pieces + piece) * (layer.values.size + 2)));
}

// What multiplies each of two sums, whose highest scores these are, as they become one.
vec2 fold_factors(float top, float other_top) {
  return top >= other_top ? vec2(1, exp(other_top - top)) : vec2(exp(top - other_top), 1);
}

float fold(vec2 factors, float sum, float other_sum) { return sum * factors.x + other_sum * factors.y; }
