#version 460
// Rows that the host gives, or names in a table. Groups: runs of 256 units, rows.
#define ARGUMENTS EmbedArguments
#include "common.glsl"
#include "units.glsl"

float value_in(Unit unit, uint index) {
  const bool is_low = index < kUnitSize / 2;
  const uvec4 words = is_low ? unit.low : unit.high;
  if (kIsFloat) return uintBitsToFloat(words[index % 4]);
  const int code = bitfieldExtract(int(words[index / 4 % 4]), int(index % 4 * 8), 8);
  return float(code) * (is_low ? unit.scales.x : unit.scales.y) + (is_low ? unit.offsets.x : unit.offsets.y);
}

void main() {
  const uint row = gl_WorkGroupID.y;
  const uint first = gl_GlobalInvocationID.x * kUnitSize;
  if (row >= row_count(set_of(args.y.place)) || first >= args.y.width) return;
  const GivenRow given = GIVEN(args.given, token_of(set_of(args.y.place), row));
  Floats y = row_of(args.y, row);
  const uint count = min(args.y.width - first, kUnitSize);
  if (given.floats_at != 0 || given.table_row < 0) {
    const uvec2 floats = given.floats_at == 0 ? uvec2(0) : plus(frame.step, given.floats_at);
    for (uint i = first; i < first + count; ++i) y.at[i] = value_or(floats, i, 0);
    return;
  }
  const Unit unit = read_unit(matrix_row(args.matrix, args.piece_shift, 0, 0, given.table_row, args.y.width),
                              first / kUnitSize);
  for (uint i = 0; i < count; ++i) y.at[first + i] = value_in(unit, i);
}
