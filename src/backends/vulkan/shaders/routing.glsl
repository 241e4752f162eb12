// The row task that chooses experts.

shared float expert_scores[kMostExperts];
shared float standings[kMostExperts];  // by which experts are chosen
shared float group_standings[kMostExperts];

bool beats(float standing, uint index, float other, uint other_index) {
  return standing > other || (standing == other && index < other_index);
}

float softmax_or_sigmoid(uint experts, bool is_sigmoid) {
  float top = kLowest;
  for (uint i = THREAD; i < experts; i += kGroupSize) top = max(top, x.at[i]);
  top = team_max(top, kGroupSize);
  float sum = 0;
  for (uint i = THREAD; i < experts; i += kGroupSize)
    sum += expert_scores[i] = is_sigmoid ? sigmoid(x.at[i]) : exp(x.at[i] - top);
  sum = team_sum(sum, kGroupSize);
  return is_sigmoid ? 1 : sum;
}

// Puts the experts of the lesser groups last.
void choose_groups(uint experts, uint groups, uint used, uint members) {
  const uint size = experts / groups;
  for (uint group = THREAD; group < groups; group += kGroupSize) {
    vec2 best = vec2(kLowest);
    for (uint i = group * size; i < (group + 1) * size; ++i)
      best = vec2(max(best.x, standings[i]), max(best.y, min(best.x, standings[i])));
    group_standings[group] = members > 1 && size > 1 ? best.x + best.y : best.x;
  }
  barrier();
  for (uint i = THREAD; i < experts; i += kGroupSize) {
    uint rank = 0;
    for (uint group = 0; group < groups; ++group)
      rank += uint(beats(group_standings[group], group, group_standings[i / size], i / size));
    if (rank >= used) standings[i] = kLowest;
  }
  barrier();
}

// vectors: the bias, the factors. counts: sigmoid, normalise, groups, groups used, members of a group's
// score. numbers: the scale, the least sum.
void route() {
  const uint experts = task.x.width;
  const uint used = task.y.width / 2;
  const float divisor = softmax_or_sigmoid(experts, task.counts[0] != 0);
  for (uint i = THREAD; i < experts; i += kGroupSize) {
    const float standing = (expert_scores[i] /= divisor) + value_or(task.vectors[0], i, 0);
    standings[i] = magnitude_bits(standing) > 0x7F800000
                       ? kLowest / 4
                       : max(standing, kLowest / 4);  // a NaN too must have a rank
  }
  barrier();
  if (task.counts[3] < task.counts[2]) choose_groups(experts, task.counts[2], task.counts[3], task.counts[4]);
  for (uint i = THREAD; i < experts; i += kGroupSize) {
    uint rank = 0;
    for (uint rival = 0; rival < experts; ++rival)
      rank += uint(beats(standings[rival], rival, standings[i], i));
    if (rank < used) y.at[rank] = float(i);
  }
  memoryBarrierBuffer();
  barrier();
  for (uint choice = THREAD; choice < used; choice += kGroupSize) {
    float sum = 0;
    for (uint i = 0; i < used; ++i) sum += expert_scores[uint(y.at[i])];
    const uint expert = uint(y.at[choice]);
    const float weight =
        task.counts[1] != 0 ? expert_scores[expert] / max(sum, task.numbers[1]) : expert_scores[expert];
    y.at[used + choice] = weight * task.numbers[0] * value_or(task.vectors[1], expert, 1);
  }
}
