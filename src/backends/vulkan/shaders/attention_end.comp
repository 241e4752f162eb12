#version 460
// Folds each query's pieces and its sink, and divides by the sum of the weights.
// Groups: runs of 256 outputs, rows.
#include "attention.glsl"

void main() {
  layer = AttentionLayers(args.layer).at[0];
  const uint size = layer.values.size;
  const uint row = gl_WorkGroupID.y;
  const uint head = gl_GlobalInvocationID.x / size;
  const uint column = gl_GlobalInvocationID.x % size;
  if (row >= row_count(set_of(args.y)) || head >= layer.heads) return;
  const uint token = token_of(set_of(args.y), row);
  const ivec2 rows = rows_seen(token);
  float value = 0;
  if (rows.x < rows.y) {
    uvec2 pieces = uvec2(0);  // the first and the last
    if (args.pieces > 1)
      pieces = uvec2(rows.x, rows.y - 1) / kSegmentRows - first_segment_of(TOKEN(token).range);
    float top = kLowest;
    float sum = 0;
    for (uint index = pieces.x; index <= pieces.y; ++index) {
      Floats piece = piece_of(row * layer.heads + head, index);
      const vec2 factors = index == pieces.x ? vec2(0, 1) : fold_factors(top, piece.at[size]);
      value = fold(factors, value, piece.at[column]);
      sum = fold(factors, sum, piece.at[size + 1]);
      top = max(top, piece.at[size]);
    }
    const vec2 factors =
        is_null(layer.sinks) ? vec2(1, 0) : fold_factors(top, FixedFloats(layer.sinks).at[head]);
    value = value * factors.x / fold(factors, sum, 1);
  }
  Floats(row_address(args.y, row, layer.heads * size)).at[gl_GlobalInvocationID.x] = value;
}
