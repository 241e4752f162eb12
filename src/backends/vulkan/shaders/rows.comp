#version 460
// Runs consecutive row-wise ops in one dispatch. Groups: shares of a row, rows. A row has several shares only
// if no task reads what another thread wrote.
#define ARGUMENTS RowsArguments
#define SHARING coherent
#include "common.glsl"
#include "functions.glsl"
#include "planes.glsl"
#include "teams.glsl"

layout(constant_id = 0) const uint kKinds = ~0u;  // a bit for each kind of task that may come

ARRAY(RowTasks, RowTask, 8, readonly);

RowTask task;
uint token;
Floats x, other, y;

#define STRIDE (gl_NumWorkGroups.x * kGroupSize)
#define EACH(i, count) for (uint i = gl_GlobalInvocationID.x; i < (count); i += STRIDE)

#include "rounding.glsl"

#include "routing.glsl"

// Teams share out the runs of `size` values. One that has none left repeats the last, to keep step.
#define EACH_RUN(start, size)                                                                   \
  for (uint base = 0, start;                                                                    \
       start = min(base + THREAD / task.team * size, task.x.width - size), base < task.x.width; \
       base += kGroupSize / task.team * size)
#define EACH_OF_RUN(i, start, size) \
  for (uint i = start + THREAD % task.team; i < start + size; i += task.team)

float run_sum(uint start, uint size) {
  float sum = 0;
  EACH_OF_RUN (i, start, size) sum += x.at[i];
  return team_sum(sum, task.team);
}

float mean_square(Floats values, uint start, uint size, float mean) {
  float sum = 0;
  EACH_OF_RUN (i, start, size) sum = fma(values.at[i] - mean, values.at[i] - mean, sum);
  return team_sum(sum, task.team) / size;
}

// vectors: the gain, the bias. counts: the size, whether it is centred, the size of the gain. numbers:
// epsilon.
void norm() {
  const uint size = task.counts[0];
  EACH_RUN (start, size) {
    float mean = 0;
    if (task.counts[1] != 0) mean = run_sum(start, size) / size;
    const float factor = inversesqrt(mean_square(x, start, size, mean) + task.numbers[0]);
    EACH_OF_RUN (i, start, size) {
      const uint index = task.counts[2] == size ? i - start : i;
      y.at[i] = (x.at[i] - mean) * factor * value_or(task.vectors[0], index, 1) +
                value_or(task.vectors[1], index, 0);
    }
  }
}

// counts: the size.
void sum_runs() {
  EACH_RUN (start, task.counts[0]) {
    const float sum = run_sum(start, task.counts[0]);
    if (THREAD % task.team == 0) y.at[start / task.counts[0]] = sum;
  }
}

// numbers: the least mean square.
void match_length() {
  const uint size = task.other.width;
  const float wanted = mean_square(other, 0, size, 0);
  EACH_RUN (start, size) {
    const float factor = sqrt(wanted / max(mean_square(x, start, size, 0), task.numbers[0]));
    EACH_OF_RUN (i, start, size) y.at[i] = x.at[i] * factor;
  }
}

// numbers: the deviations.
void keep_outliers() {
  const float mean = run_sum(0, task.x.width) / task.x.width;
  const float limit = mean + task.numbers[0] * sqrt(mean_square(x, 0, task.x.width, mean));
  EACH (i, task.y.width) y.at[i] = at_least(x.at[i] - limit, 0);
}

// counts: the parts. The weights start at `first` of the other input; without any, they are 1.
void mix_parts(uint first, bool has_weights) {
  const uint parts = task.counts[0];
  const uint size = task.x.width / parts;
  EACH (i, task.y.width) {
    float sum = 0;
    for (uint part = 0; part < parts; ++part)
      sum =
          fma(has_weights ? other.at[first + i / size * parts + part] : 1, x.at[part * size + i % size], sum);
    y.at[i] = sum;
  }
}

// A device's own sine is good to 11 bits. `phase` is in turns, times 2^32.
vec2 cosine_and_sine(uint phase) {
  const uint quarter = (phase + (1u << 29)) >> 30;
  const float a = float(int(phase - (quarter << 30))) * (6.283185307 / 4294967296.0);
  const float q = a * a;
  const float sine = a + a * q * (-1. / 6 + q * (1. / 120 + q * (-1. / 5040 + q / 362880)));
  const float cosine = 1 + q * (-1. / 2 + q * (1. / 24 + q * (-1. / 720 + q * (1. / 40320 - q / 3628800))));
  const vec2 turned = quarter % 2 == 0 ? vec2(cosine, sine) : vec2(-sine, cosine);
  return quarter < 2 ? turned : -turned;
}

// vectors: each pair's turns for a position, in 64 bits of fixed point, so that far positions lose nothing;
// each pair's axis. numbers: the magnitude.
void angles() {
  const uint pairs = task.y.width / 2;
  EACH (i, pairs) {
    const uint position = TOKEN(token).position[FixedWords(task.vectors[1]).at[i]];
    const uvec2 rate = FixedPairs(task.vectors[0]).at[i];
    uint high, low;
    umulExtended(rate.x, position, high, low);
    const vec2 turn = cosine_and_sine(rate.y * position + high) * task.numbers[0];
    y.at[i] = turn.x;
    y.at[pairs + i] = turn.y;
  }
}

// counts: the head size, whether a pair's values are neighbours.
void rope() {
  const uint pairs = task.other.width / 2;
  const bool are_neighbours = task.counts[1] != 0;
  EACH (i, task.y.width) {
    const uint index = i % task.counts[0];
    float value = x.at[i];
    if (index < 2 * pairs) {
      const uint pair = are_neighbours ? index / 2 : index % pairs;
      const uint apart = are_neighbours ? 1 : pairs;
      const bool is_first = are_neighbours ? index % 2 == 0 : index < pairs;
      const float partner = x.at[is_first ? i + apart : i - apart];
      value = value * other.at[pair] + (is_first ? -partner : partner) * other.at[pairs + pair];
    }
    y.at[i] = value;
  }
}

// numbers: positive, negative, slope, epsilon.
float xielu(float value) {
  const float curve = value > 0 ? task.numbers[0] * value * value
                                : task.numbers[1] * (exp_minus_one(min(value, task.numbers[3])) - value);
  return task.numbers[2] * value + curve;
}

// counts: the interval, the offset. numbers: the factor.
float position_factor() {
  return 1 + task.numbers[0] *
                 log(1 + float((TOKEN(token).position[0] + int(task.counts[1])) / int(task.counts[0])));
}

// Adds control vectors to y. counts: the slot.
void steer() {
  const uint range = TOKEN(token).range;
  for (uint index = 0; index < RANGE(range).adapters; ++index) {
    const AdapterInfo adapter = ADAPTER(range, index);
    const Change change = Changes(adapter.changes).at[task.counts[0]];
    EACH (i, change.size == 0 ? 0 : task.y.width)
      y.at[i] += adapter.scale * FixedFloats(change.up).at[i % change.size];
  }
}

#define IS(wanted) ((kKinds >> wanted & 1) != 0 && task.kind == wanted)

void run_task() {
  const uint width = task.y.width;
  const bool has_other = task.other.width != 0;
  if (IS(kNormTask)) norm();
  if (IS(kActivateTask))
    EACH (i, width)
      y.at[i] = has_other ? gate(task.counts[0], x.at[i], other.at[i]) : activate(task.counts[0], x.at[i]);
  if (IS(kAddTask))
    EACH (i, width) y.at[i] = x.at[i] + other.at[i];
  if (IS(kScaleTask))
    EACH (i, width) y.at[i] = x.at[i] * task.numbers[0] + task.numbers[1];
  if (IS(kMultiplyTask))
    EACH (i, width) y.at[i] = x.at[i] * other.at[i / (width / task.other.width)];
  if (IS(kCopyTask))
    EACH (i, task.counts[2]) y.at[task.counts[1] + i] = x.at[task.counts[0] + i];  // from, to, count
  if (IS(kSelectTask))
    EACH (i, width) y.at[i] = row_of(task.x, token).at[i];
  if (IS(kConstantTask))
    EACH (i, width) y.at[i] = FixedFloats(task.vectors[0]).at[i];
  if (IS(kSumTask)) sum_runs();
  if (IS(kMixTask)) mix_parts(0, true);
  if (IS(kCombineTask)) mix_parts(task.counts[0], has_other);
  if (IS(kMatchLengthTask)) match_length();
  if (IS(kKeepOutliersTask)) keep_outliers();
  if (IS(kXieluTask))
    EACH (i, width) y.at[i] = xielu(x.at[i]);
  if (IS(kScaleByPositionTask))
    EACH (i, width) y.at[i] = x.at[i] * position_factor();
  if (IS(kAnglesTask)) angles();
  if (IS(kRopeTask)) rope();
  if (IS(kStoreTask)) store();
  if (IS(kRouteTask)) route();
  if (IS(kQuantizeTask)) quantize();
  if (IS(kSteerTask)) steer();
}

void main() {
  const uint row = gl_WorkGroupID.y;
  if (row >= row_count(args.set)) return;
  token = token_of(args.set, row);
  for (uint index = 0; index < args.count; ++index) {
    task = RowTasks(args.tasks).at[index];
    x = row_of(task.x, row);
    other = row_of(task.other, row);
    y = row_of(task.y, row);
    run_task();
    memoryBarrierBuffer();
    barrier();
  }
}
