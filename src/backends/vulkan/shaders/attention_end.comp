#version 460
// Folds each query's pieces and its sink, and divides by the sum of the weights.
// If a later wave has more of them, it leaves a carry instead: two take turns, as others still read the last.
// Groups: runs of 256 outputs, rows.
#include "attention.glsl"

uint carry_of(uint wave_number) { return args.wave + wave_number % 2; }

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
    ivec2 pieces = ivec2(0);  // the first and the last, counted from this wave's start
    if (args.pieces > 1)
      pieces = ivec2(rows.x, rows.y - 1) / int(kSegmentRows) -
               int(first_segment_of(TOKEN(token).range) + args.first_segment);
    const int wave = int(args.wave);
    if (pieces.y < 0 || pieces.x >= wave) return;
    const uint query = row * layer.heads + head;
    const uint wave_number = args.first_segment / args.wave;
    const int first = max(pieces.x, -1);
    float top = kLowest;
    float sum = 0;
    for (int index = first; index <= min(pieces.y, wave - 1); ++index) {
      Floats piece = piece_of(query, index < 0 ? carry_of(wave_number - 1) : index);
      const vec2 factors = index == first ? vec2(0, 1) : fold_factors(top, piece.at[size]);
      value = fold(factors, value, piece.at[column]);
      sum = fold(factors, sum, piece.at[size + 1]);
      top = max(top, piece.at[size]);
    }
    if (pieces.y >= wave) {
      Floats carry = piece_of(query, carry_of(wave_number));
      carry.at[column] = value;
      if (column > 0) return;
      carry.at[size] = top;
      carry.at[size + 1] = sum;
      return;
    }
    const vec2 factors =
        is_null(layer.sinks) ? vec2(1, 0) : fold_factors(top, FixedFloats(layer.sinks).at[head]);
    value = value * factors.x / fold(factors, sum, 1);
  }
  Floats(row_address(args.y, row, layer.heads * size)).at[gl_GlobalInvocationID.x] = value;
}
