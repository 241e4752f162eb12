// Sums and maxima over teams of neighbouring threads. A team's size is a power of two. The whole group must
// call them together. Sums go by pairs, and pairs of pairs, so the size of a subgroup changes no bit.

shared vec4 team_parts[kGroupSize / 4];

vec4 team_reduce(vec4 value, uint team, bool takes_max) {
  // Intel's drivers run a shader 8, 16 or 32 wide, as suits it, and gl_SubgroupSize says 32 all the same.
  const uint subgroup_bits = findMSB(min(gl_SubgroupSize, kGroupSize / gl_NumSubgroups));
  const uint team_bits = findMSB(team);
  uint done = 0;  // each thread has the result of 2 to this many
  for (uint bits = min(team_bits, subgroup_bits);;) {
    for (uint distance = 1; distance < 1u << bits; distance *= 2) {
      const vec4 other = subgroupShuffleXor(value, distance);
      value = takes_max ? max(value, other) : value + other;
    }
    done += bits;
    if (done == team_bits) return value;
    barrier();
    if (THREAD % (1u << done) == 0) team_parts[THREAD >> done] = value;
    barrier();
    bits = min(team_bits - done, subgroup_bits);
    value = team_parts[(THREAD >> (done + bits) << bits) + THREAD % (1u << bits)];
  }
}

float team_sum(float value, uint team) { return team_reduce(vec4(value, 0, 0, 0), team, false).x; }
float team_max(float value, uint team) { return team_reduce(vec4(value, 0, 0, 0), team, true).x; }
