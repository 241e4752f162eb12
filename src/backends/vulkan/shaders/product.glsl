// What the two kernels of a product share, so that they give the same bits. A row is cut into 16 slices of
// whole units. Each slice is summed in rising order, then each four slices, and then those four sums.
#ifdef INTEGER_DOT
#extension GL_EXT_spirv_intrinsics : require
#endif

#define ARGUMENTS ProductArguments
#include "common.glsl"
#include "entries.glsl"
#include "functions.glsl"
#include "units.glsl"

layout(constant_id = 5) const uint kMatrices = 1;
layout(constant_id = 6) const uint kInputParts = 1;    // a second holds what rounding took from the first
layout(constant_id = 7) const bool kIsAligned = true;  // rows of floats have whole units

const uint kSlices = 16;
const bool kHasOffsets =
    kType == kQ4_1 || kType == kQ5_1 || kType == kQ2_K || kType == kQ4_K || kType == kQ5_K;
const bool kHalvesDiffer = kType == kQ2_K || kType == kQ3_K || kType == kQ6_K || kType == kIQ2_XS ||
                           kType == kIQ2_S || kType == kIQ1_M;

#ifdef INTEGER_DOT
// OpSDot, which Debian's compiler has no name for. Format 0 is four packed bytes.
// clang-format off
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int format);
// clang-format on

int byte_dot(uint a, uint b) { return signed_dot(a, b, 0); }
#else
int byte_dot(uint a, uint b) {
  const ivec4 products =
      (ivec4(uvec4(a) << uvec4(24, 16, 8, 0)) >> 24) * (ivec4(uvec4(b) << uvec4(24, 16, 8, 0)) >> 24);
  return products.x + products.y + products.z + products.w;
}
#endif

int byte_dot(uvec4 a, uvec4 b) {
  return byte_dot(a.x, b.x) + byte_dot(a.y, b.y) + byte_dot(a.z, b.z) + byte_dot(a.w, b.w);
}

uint unit_count() { return divide_up(args.entries.columns, kUnitSize); }
uint slice_units() { return divide_up(unit_count(), kSlices); }

MatrixRow row_of_matrix(uint matrix, uint part, uint row) {
  const uint rows = args.entries.rows;
  return matrix_row(matrix == 0 ? args.matrices[0] : args.matrices[1], args.piece_shift, part, rows,
                    min(row, rows - 1), args.entries.columns);
}

uvec2 input_address(uint entry) {
  return row_address(args.entries.x, input_of(entry),
                     kIsFloat ? args.entries.columns : 12 * kInputParts * unit_count());
}

Unit read_input(uvec2 address, uint unit, uint input_part) {
  FixedVectors vectors = FixedVectors(address);
  if (!kIsFloat) {
    const uint first = 3 * (unit * kInputParts + input_part);
    const vec4 factors = uintBitsToFloat(vectors.at[first + 2]);
    return Unit(vectors.at[first], vectors.at[first + 1], factors.xy, factors.zw);
  }
  if (kIsAligned) return Unit(vectors.at[2 * unit], vectors.at[2 * unit + 1], vec2(0), vec2(0));
  Unit floats = Unit(uvec4(0), uvec4(0), vec2(0), vec2(0));
  UNROLLED (i, 4) {
    if (8 * unit + i < args.entries.columns) floats.low[i] = FixedWords(address).at[8 * unit + i];
    if (8 * unit + i + 4 < args.entries.columns) floats.high[i] = FixedWords(address).at[8 * unit + i + 4];
  }
  return floats;
}

float add_products(float sum, vec4 a, vec4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

float add_unit(float sum, Unit weights, Unit x) {
  if (kIsFloat) {
    sum = add_products(sum, uintBitsToFloat(weights.low), uintBitsToFloat(x.low));
    return add_products(sum, uintBitsToFloat(weights.high), uintBitsToFloat(x.high));
  }
  const ivec2 dots = ivec2(byte_dot(weights.low, x.low), byte_dot(weights.high, x.high));
  float term = weights.scales.x * float(kHalvesDiffer ? dots.x : dots.x + dots.y);
  if (kHalvesDiffer) term = fma(weights.scales.y, float(dots.y), term);
  if (kHasOffsets)
    term = fma(weights.offsets.x, kHalvesDiffer ? x.offsets.x : x.offsets.x + x.offsets.y, term);
  if (kHasOffsets && kHalvesDiffer) term = fma(weights.offsets.y, x.offsets.y, term);
  return fma(term, x.scales.x, sum);
}

// `sums` has that of each matrix.
void write_output(uint entry, uint part, uint row, vec2 sums) {
  const uint rows = args.entries.rows;
  if (row >= rows) return;
  float y = weighed(sums.x, entry) + value_or(args.biases[0], part * rows + row, 0);
  if (kMatrices == 2)
    y = gate(args.function, y, weighed(sums.y, entry) + value_or(args.biases[1], part * rows + row, 0));
  if (args.residual != kNowhere) y += FixedFloats(row_address(args.residual, entry, rows)).at[row];
  Floats(row_address(args.entries.y, entry, rows)).at[row] = y;
}
