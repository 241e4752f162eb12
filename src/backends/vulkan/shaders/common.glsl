// Memory, and the step. A shader defines ARGUMENTS as the type of its own, and then includes this.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_shuffle : require

#include "arguments.h"

layout(local_size_x = kGroupSize) in;

layout(push_constant) uniform Constants {
  Frame frame;
  ARGUMENTS args;
};

#define THREAD gl_LocalInvocationIndex

// An array stays in registers only if its loops are unrolled.
#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < (count); ++i)
#define ROLLED [[dont_unroll]] for

// Where threads read what others of their group wrote, the shader defines this as `coherent`.
#ifndef SHARING
#define SHARING
#endif

#define ARRAY(Name, Element, alignment, access) \
  layout(buffer_reference, std430, buffer_reference_align = alignment) access buffer Name { Element at[]; }

ARRAY(Floats, float, 4, SHARING);
ARRAY(Words, uint, 4, SHARING);
ARRAY(Vectors, uvec4, 16, SHARING);
ARRAY(FixedFloats, float, 4, readonly);
ARRAY(FixedWords, uint, 4, readonly);
ARRAY(FixedPairs, uvec2, 8, readonly);
ARRAY(FixedVectors, uvec4, 16, readonly);
ARRAY(Headers, StepHeader, 4, readonly);
ARRAY(TokenInfos, TokenInfo, 4, readonly);
ARRAY(RangeInfos, RangeInfo, 8, readonly);
ARRAY(GivenRows, GivenRow, 4, readonly);
ARRAY(AdapterInfos, AdapterInfo, 8, readonly);
ARRAY(Changes, Change, 8, readonly);

// GGUF's ids.
const uint kF32 = 0, kF16 = 1, kQ4_0 = 2, kQ4_1 = 3, kQ5_0 = 6, kQ5_1 = 7, kQ8_0 = 8, kQ2_K = 10, kQ3_K = 11;
const uint kQ4_K = 12, kQ5_K = 13, kQ6_K = 14, kIQ2_XXS = 16, kIQ2_XS = 17, kIQ3_XXS = 18, kIQ1_S = 19;
const uint kIQ4_NL = 20, kIQ3_S = 21, kIQ2_S = 22, kIQ4_XS = 23, kIQ1_M = 29, kBF16 = 30, kTQ1_0 = 34;
const uint kTQ2_0 = 35, kMXFP4 = 39, kQ1_0 = 41;

const float kLowest = -3.4e38;

uint divide_up(uint value, uint divisor) { return (value + divisor - 1) / divisor; }

uvec2 plus(uvec2 address, uint bytes) {
  uint carry;
  const uint low = uaddCarry(address.x, bytes, carry);
  return uvec2(low, address.y + carry);
}

bool is_null(uvec2 address) { return address == uvec2(0); }

float value_or(uvec2 vector, uint index, float otherwise) {
  if (is_null(vector)) return otherwise;
  return FixedFloats(vector).at[index];
}

#define HEADER Headers(frame.step).at[0]

uint set_of(uint place) { return place & 1; }
uint row_count(uint set) { return HEADER.rows[set]; }

uvec2 address_of(uint place) {
  const bool is_output = set_of(place) == 1;
  return plus(is_output ? frame.scratch[1] : frame.scratch[0],
              (place & ~1u) * (is_output ? frame.capacity[1] : frame.capacity[0]));
}

uvec2 row_address(uint place, uint row, uint width) { return plus(address_of(place), 4 * row * width); }
Floats row_of(Rows rows, uint row) { return Floats(row_address(rows.place, row, rows.width)); }

uint token_of(uint set, uint row) {
  if (set == 0) return row;
  return FixedWords(plus(frame.step, HEADER.outputs_at)).at[row];
}

#define TOKEN(token) TokenInfos(plus(frame.step, HEADER.tokens_at)).at[token]
#define RANGE(range) RangeInfos(plus(frame.step, HEADER.ranges_at)).at[range]
#define ADAPTER(range, index) AdapterInfos(plus(frame.step, RANGE(range).adapters_at)).at[index]
#define GIVEN(value, token) GivenRows(plus(frame.step, HEADER.given_at)).at[value * HEADER.rows[0] + token]

uvec2 page_of(uint range, uint group, uint index) {
  return FixedPairs(plus(frame.step, RANGE(range).pages_at[group] + index / 64 * 8)).at[0];
}

// Over four neighbours, which any subgroup holds. Unlike subgroupAdd, it adds in a known order.
float quad_sum(float value) {
  const uint first = gl_SubgroupInvocationID & ~3u;
  return subgroupShuffle(value, first) + subgroupShuffle(value, first + 1) +
         subgroupShuffle(value, first + 2) + subgroupShuffle(value, first + 3);
}
