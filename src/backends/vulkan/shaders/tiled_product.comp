#version 460
// 64 rows times 64 entries, through shared memory, four units at a time. Each thread decodes one unit of the
// weights and fetches one of the input, and then computes 4 by 4 outputs.
// Groups: tiles of rows, tiles of tokens, heads. With experts, the second are the tiles that sort.comp
// listed.
#include "product.glsl"

const uint kStride = 16;  // between a thread's rows, and between its entries

shared uvec4 codes[2][2][kGroupSize];  // of the weights and of the input; each half; each unit and row
shared vec4 factors[2][kGroupSize];

void share(uint side, Unit unit) {
  codes[side][0][THREAD] = unit.low;
  codes[side][1][THREAD] = unit.high;
  if (!kIsFloat) factors[side][THREAD] = vec4(unit.scales, unit.offsets);
}

Unit shared_unit(uint side, uint index) {
  const vec4 both = kIsFloat ? vec4(0) : factors[side][index];
  return Unit(codes[side][0][index], codes[side][1][index], both.xy, both.zw);
}

uint tile_part;
uint tile_first;
uint tile_count;

bool find_tile() {
  if (args.entries.parts == kPartByRouting) {
    if (gl_WorkGroupID.y >= FixedWords(frame.workspace).at[0]) return false;
    const uvec4 tile = FixedVectors(frame.workspace).at[1 + gl_WorkGroupID.y];
    tile_part = tile.x;
    tile_first = tile.y;
    tile_count = tile.z;
    return true;
  }
  const uint rows = row_count(set_of(args.entries.y));
  tile_part = gl_WorkGroupID.z;
  tile_first = gl_WorkGroupID.y * kTileSize;
  tile_count = min(rows - tile_first, kTileSize);
  return tile_first < rows;
}

uint entry_at(uint index) {
  if (args.entries.parts == kPartByRouting) return FixedWords(frame.workspace).at[tile_first + index];
  return (tile_first + index) * args.entries.fan + tile_part;
}

// A column for each of the thread's entries.
mat4 multiply(uint matrix) {
  const MatrixRow own_row =
      row_of_matrix(matrix, tile_part, gl_WorkGroupID.x * kTileSize + THREAD % kTileSize);
  const uvec2 own_input = input_address(entry_at(min(THREAD % kTileSize, tile_count - 1)));
  const uint steps = unit_count() * kInputParts;
  const uint slice_steps = slice_units() * kInputParts;
  mat4 slice = mat4(0), quad = mat4(0), total = mat4(0);
  uint slices = 0;
  for (uint first = 0; first < steps; first += 4) {
    const uint own = min(first + THREAD / kTileSize, steps - 1);
    barrier();
    share(0, read_unit(own_row, own / kInputParts));
    share(1, read_input(own_input, own / kInputParts, own % kInputParts));
    barrier();
    const uint end = THREAD / kStride < tile_count ? min(first + 4, steps) : 0;
    for (uint done = first + 1; done <= end; ++done) {
      const uint base = (done - 1 - first) * kTileSize;
      Unit weights[4];
      UNROLLED (row, 4) weights[row] = shared_unit(0, base + THREAD % kStride + row * kStride);
      UNROLLED (column, 4) {
        const Unit x = shared_unit(1, base + THREAD / kStride + column * kStride);
        UNROLLED (row, 4) slice[column][row] = add_unit(slice[column][row], weights[row], x);
      }
      if (done != (slices + 1) * slice_steps && done != steps) continue;
      quad += slice;
      slice = mat4(0);
      if (++slices % 4 != 0 && done != steps) continue;
      total += quad;
      quad = mat4(0);
    }
  }
  return total;
}

void main() {
  if (!find_tile()) return;
  mat4 first, second;
  ROLLED (uint matrix = kMatrices; matrix > 0; --matrix) {
    second = first;
    first = multiply(matrix - 1);
  }
  ROLLED (uint column = THREAD / kStride; column < tile_count; column += kStride) {
    const uint entry = entry_at(column);
    ROLLED (uint row = THREAD % kStride; row < kTileSize; row += kStride) {
      write_output(entry, tile_part, gl_WorkGroupID.x * kTileSize + row, vec2(first[0].x, second[0].x));
      first[0] = first[0].yzwx;  // a register cannot be indexed, so the next one moves up
      second[0] = second[0].yzwx;
    }
    first = mat4(first[1], first[2], first[3], first[0]);
    second = mat4(second[1], second[2], second[3], second[0]);
  }
}
