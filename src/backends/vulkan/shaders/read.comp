#version 460
// Only reads memory, to measure how fast that can be done.
#define ARGUMENTS ReadArguments
#include "common.glsl"

void main() {
  uvec4 seen = uvec4(0);
  for (uint i = gl_GlobalInvocationID.x; i < args.vectors; i += gl_NumWorkGroups.x * kGroupSize)
    seen ^= FixedVectors(args.memory).at[i];
  if (seen == uvec4(1, 2, 3, 4)) Words(frame.workspace).at[0] = 0;  // or the reads would be dropped
}
