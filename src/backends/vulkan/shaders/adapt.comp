#version 460
// Adds the LoRAs of each entry's range to its product, 16 of their rank at a time.
// Groups: runs of kAdaptedRows outputs, rows, choices.
#define ARGUMENTS AdaptArguments
#include "common.glsl"
#include "entries.glsl"
#include "teams.glsl"

const uint kTeam = 16;
const uint kRanks = kGroupSize / kTeam;

shared float inner[kRanks];

// This thread's share of one row of `down` times the input. A lookup is a product with a single 1.
float share_of_inner(uvec2 down, uint rank, uint entry, int table_row) {
  const uint columns = args.entries.columns;
  FixedFloats factors = FixedFloats(plus(down, 4 * rank * columns));
  if (args.given != kNowhere) {
    if (THREAD % kTeam != 0) return 0;
    return factors.at[table_row];
  }
  FixedFloats x = FixedFloats(row_address(args.entries.x, input_of(entry), columns));
  float sum = 0;
  for (uint i = THREAD % kTeam; i < columns; i += kTeam) sum = fma(factors.at[i], x.at[i], sum);
  return sum;
}

void main() {
  const uint set = set_of(args.entries.y);
  if (gl_WorkGroupID.y >= row_count(set)) return;
  const uint token = token_of(set, gl_WorkGroupID.y);
  int table_row = 0;
  if (args.given != kNowhere) table_row = GIVEN(args.given, token).table_row;
  if (table_row < 0) return;
  const uint range = TOKEN(token).range;
  const uint entry = gl_WorkGroupID.y * args.entries.fan + gl_WorkGroupID.z;
  const uint rows = args.entries.rows;
  const uint first_row = gl_WorkGroupID.x * kAdaptedRows;
  Floats y = Floats(row_address(args.entries.y, entry, rows));
  for (uint index = 0; index < RANGE(range).adapters; ++index) {
    const AdapterInfo adapter = ADAPTER(range, index);
    const Change change = Changes(adapter.changes).at[args.slot + part_of(entry)];
    for (uint first = 0; first < change.size; first += kRanks) {
      const uint rank = min(first + THREAD / kTeam, change.size - 1);
      const float sum = team_sum(share_of_inner(change.down, rank, entry, table_row), kTeam);
      barrier();
      if (THREAD % kTeam == 0) inner[THREAD / kTeam] = weighed(sum * adapter.scale, entry);
      barrier();
      for (uint row = first_row + THREAD; row < min(first_row + kAdaptedRows, rows); row += kGroupSize) {
        float added = 0;
        for (uint k = 0; k < min(kRanks, change.size - first); ++k)
          added = fma(inner[k], FixedFloats(change.up).at[(first + k) * rows + row], added);
        y.at[row] += added;
      }
    }
  }
}
