#version 460
// A thread for each channel and token. That of a range's first token also does those that reach into the
// tail, and so may then replace it. Groups: runs of 256 channels, tokens.
#define ARGUMENTS ConvolveArguments
#include "common.glsl"
#include "functions.glsl"

uint first_token;
Floats tail;

// Row 0 is the tail's oldest.
float value_at(uint row, uint channel) {
  if (row < args.size - 1) return tail.at[row * args.x.width + channel];
  return row_of(args.x, first_token + row - (args.size - 1)).at[channel];
}

void main() {
  const uint channel = gl_GlobalInvocationID.x;
  if (gl_WorkGroupID.y >= row_count(0) || channel >= args.x.width) return;
  const uint range = TOKEN(gl_WorkGroupID.y).range;
  const uint count = RANGE(range).count;
  first_token = RANGE(range).first;
  tail = Floats(plus(RANGE(range).slot, 4 * args.block));
  const uint own = gl_WorkGroupID.y - first_token;
  if (own > 0 && own < args.size - 1) return;
  for (uint index = own; index < min(max(own + 1, args.size - 1), count); ++index) {
    float sum = value_or(args.bias, channel, 0);
    for (uint tap = 0; tap < args.size; ++tap)
      sum = fma(FixedFloats(args.taps).at[channel * args.size + tap], value_at(index + tap, channel), sum);
    Floats(row_address(args.y, first_token + index, args.x.width)).at[channel] = activate(args.function, sum);
  }
  for (uint row = 0; own == 0 && row < args.size - 1; ++row)
    tail.at[row * args.x.width + channel] = value_at(row + count, channel);
}
