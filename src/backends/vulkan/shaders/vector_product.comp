#version 460
// A panel times a few tokens, bound by the speed of memory. Each thread sums one slice of one row.
// Neighbouring rows read neighbouring 16-byte words, and share their reads of the input. Groups: panels, runs
// of kTokens rows, choices.
#include "product.glsl"

layout(constant_id = 8) const uint kTokens = 1;

shared float quad_sums[kMatrices * kTokens * 4 * kPanelRows];

uint quad_index(uint matrix, uint token, uint quad, uint lane) {
  return ((matrix * kTokens + token) * 4 + quad) * kPanelRows + lane;
}

void main() {
  const uint rows = row_count(set_of(args.entries.y));
  const uint first = gl_WorkGroupID.y * kTokens;
  if (first >= rows) return;
  const uint fan = args.entries.fan;
  const uint part = part_of(first * fan + gl_WorkGroupID.z);
  uvec2 inputs[kTokens];
  UNROLLED (token, kTokens)
    inputs[token] = input_address(min(first + token, rows - 1) * fan + gl_WorkGroupID.z);

  const uint quad = THREAD / (4 * kPanelRows);
  const uint lane = THREAD / 4 % kPanelRows;
  const uint begin = (4 * quad + THREAD % 4) * slice_units();
  const uint end = min(begin + slice_units(), unit_count());
  MatrixRow matrices[kMatrices];
  float sums[kMatrices * kTokens];
  UNROLLED (matrix, kMatrices)
    matrices[matrix] = row_of_matrix(matrix, part, gl_WorkGroupID.x * kPanelRows + lane);
  UNROLLED (i, kMatrices * kTokens) sums[i] = 0;

  for (uint unit = begin; unit < end; ++unit) {
    Unit weights[kMatrices];
    UNROLLED (matrix, kMatrices) weights[matrix] = read_unit(matrices[matrix], unit);
    UNROLLED (i, kTokens * kInputParts) {
      const Unit x = read_input(inputs[i / kInputParts], unit, i % kInputParts);
      UNROLLED (matrix, kMatrices) {
        const uint index = matrix * kTokens + i / kInputParts;
        sums[index] = add_unit(sums[index], weights[matrix], x);
      }
    }
  }

  UNROLLED (i, kMatrices * kTokens) {
    const float sum = quad_sum(sums[i]);
    if (THREAD % 4 == 0) quad_sums[quad_index(i / kTokens, i % kTokens, quad, lane)] = sum;
  }
  barrier();
  const uint token = THREAD / kPanelRows;
  if (token >= kTokens || first + token >= rows) return;
  vec2 totals = vec2(0);
  UNROLLED (i, 4 * kMatrices)
    totals[i / 4] += quad_sums[quad_index(i / 4, token, i % 4, THREAD % kPanelRows)];
  write_output((first + token) * fan + gl_WorkGroupID.z, part,
               gl_WorkGroupID.x * kPanelRows + THREAD % kPanelRows, totals);
}
