// Sums and maxima over teams of neighbouring threads, for subgroups of any size. A team's size is a power of
// two. The whole group must call them together.

shared vec4 team_parts[kGroupSize / 4];

vec4 team_reduce(vec4 value, uint team, bool takes_max) {
  const uint near = min(team, gl_SubgroupSize);
  for (uint distance = 1; distance < near; distance *= 2) {
    const vec4 other = subgroupShuffleXor(value, distance);
    value = takes_max ? max(value, other) : value + other;
  }
  if (near == team) return value;
  barrier();
  if (THREAD % near == 0) team_parts[THREAD / near] = value;
  barrier();
  const uint first = THREAD / team * (team / near);
  value = team_parts[first];
  for (uint part = first + 1; part < first + team / near; ++part)
    value = takes_max ? max(value, team_parts[part]) : value + team_parts[part];
  return value;
}

float team_sum(float value, uint team) { return team_reduce(vec4(value, 0, 0, 0), team, false).x; }
float team_max(float value, uint team) { return team_reduce(vec4(value, 0, 0, 0), team, true).x; }
