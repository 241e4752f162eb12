#version 460
// All the recurrences. Four threads hold a channel's column of the state in registers, and walk a range's
// tokens in order. graph/ops.h defines each kind. Groups: runs of 64 channels, ranges.
#define ARGUMENTS ScanArguments
#include "common.glsl"
#include "functions.glsl"

layout(constant_id = 0) const uint kKind = 0;
layout(constant_id = 1) const uint kShare = 1;  // of a column, for each thread

ARRAY(ScanLayers, ScanLayer, 8, readonly);

ScanLayer layer;
uint channel;
uint head;
float state[kShare];

// N counts along the whole column.
#define EACH_OWN(i)    \
  UNROLLED (i, kShare) \
    if (4 * i + THREAD % 4 < layer.depth)
#define N (4 * i + THREAD % 4)

FixedFloats input_row(uint index, uint token, uint width, uint first) {
  return FixedFloats(plus(row_address(args.x[index], token, width), 4 * first));
}

uint head_count() { return layer.width / layer.head_size; }
uint key_head() { return layer.is_tiled != 0 ? head % layer.groups : head / (head_count() / layer.groups); }

// The step, and the decay.
vec2 head_time(uint token) {
  const float step =
      softplus(input_row(1, token, head_count(), 0).at[head] + value_or(layer.step_bias, head, 0));
  const float limited = at_most(at_least(step, layer.least_step), layer.most_step);
  return vec2(limited, exp(limited * value_or(layer.rates, head, 0)));
}

float mamba2(uint token) {
  const float x = input_row(0, token, layer.x_width, 0).at[channel];
  FixedFloats b = input_row(0, token, layer.x_width, layer.width + key_head() * layer.depth);
  const vec2 time = head_time(token);
  float y = 0;
  EACH_OWN (i) {
    state[i] = fma(b.at[N], time.x * x, time.y * state[i]);
    y = fma(state[i], b.at[layer.groups * layer.depth + N], y);
  }
  return quad_sum(y) + value_or(layer.skip, head, 0) * x;
}

float delta_net(uint token) {
  const uint keys = layer.groups * layer.depth;
  FixedFloats q = input_row(0, token, layer.x_width, key_head() * layer.depth);
  const float decay = head_time(token).y;
  vec3 sums = vec3(0);  // of the squares of q and of k, and of the state times k
  EACH_OWN (i) {
    state[i] *= decay;
    sums = fma(vec3(q.at[N], q.at[keys + N], state[i]), vec3(q.at[N], q.at[keys + N], q.at[keys + N]), sums);
  }
  const vec2 factors = inversesqrt(vec2(quad_sum(sums.x), quad_sum(sums.y)) + layer.epsilon);
  const float beta = sigmoid(input_row(2, token, head_count(), 0).at[head]);
  const float change =
      beta * (input_row(0, token, layer.x_width, 2 * keys).at[channel] - quad_sum(sums.z) * factors.y) *
      factors.y;
  float y = 0;
  EACH_OWN (i) {
    state[i] = fma(q.at[keys + N], change, state[i]);
    y = fma(state[i], q.at[N], y);
  }
  return quad_sum(y) * factors.x * inversesqrt(float(layer.depth));
}

float mamba(uint token) {
  const float x = input_row(0, token, layer.width, 0).at[channel];
  const float step = softplus(input_row(1, token, layer.width, 0).at[channel]);
  float y = 0;
  EACH_OWN (i) {
    const float decay = exp(step * FixedFloats(layer.rates).at[channel * layer.depth + N]);
    state[i] = fma(input_row(2, token, layer.depth, 0).at[N], step * x, decay * state[i]);
    y = fma(state[i], input_row(3, token, layer.depth, 0).at[N], y);
  }
  return quad_sum(y) + FixedFloats(layer.skip).at[channel] * x;
}

float wkv(uint token) {
#define OF_HEAD(index) input_row(index, token, layer.width, head* layer.depth).at[N]
  const float v = input_row(2, token, layer.width, 0).at[channel];
  float recalled = 0;
  if (kKind == kWkv7Scan) {
    EACH_OWN (i) recalled = fma(state[i], OF_HEAD(4), recalled);
    recalled = quad_sum(recalled);
  }
  float y = 0;
  EACH_OWN (i) {
    const float old = state[i];
    state[i] = fma(OF_HEAD(1), v, OF_HEAD(3) * old);
    if (kKind == kWkv7Scan) state[i] = fma(OF_HEAD(5), recalled, state[i]);
    y = fma(kKind == kWkv7Scan ? state[i] : old, OF_HEAD(0), y);
  }
  return quad_sum(y);
}

void main() {
  layer = ScanLayers(args.layer).at[0];
  channel = gl_GlobalInvocationID.x / 4;
  const uint range = gl_WorkGroupID.y;
  if (range > TOKEN(row_count(0) - 1).range || channel >= layer.width) return;
  head = channel / layer.head_size;
  Floats column = Floats(plus(RANGE(range).slot, 4 * (layer.block + head * layer.depth * layer.head_size +
                                                      channel % layer.head_size)));
  EACH_OWN (i) state[i] = column.at[N * layer.head_size];
  const uint end = RANGE(range).first + RANGE(range).count;
  for (uint token = RANGE(range).first; token < end; ++token) {
    const float y = kKind == kMamba2Scan     ? mamba2(token)
                    : kKind == kDeltaNetScan ? delta_net(token)
                    : kKind == kMambaScan    ? mamba(token)
                                             : wkv(token);
    if (THREAD % 4 == 0) Floats(row_address(args.y, token, layer.width)).at[channel] = y;
  }
  EACH_OWN (i) column.at[N * layer.head_size] = state[i];
}
