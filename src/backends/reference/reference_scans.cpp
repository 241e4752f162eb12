#include "backends/reference/reference_scans.h"

namespace suri::reference {
namespace {

std::span<float> own_block(BlockId block, const TokenContext& context) {
  return context.state.block(block, context.step.range_of(context.token).slot);
}

struct HeadTime {
  double step;
  double decay;
};

HeadTime head_time(const op::TimeStep& time, size_t head, const TokenContext& context) {
  const Floats& inputs = context.inputs[1];
  const double x = double{inputs[head]} + context.optional_vector(time.bias, inputs.size())[head];
  const double step = std::min<double>(std::max<double>(softplus(x), time.least), time.most);
  return {step, std::exp(step * context.optional_vector(time.rates, inputs.size())[head])};
}

Doubles unit_vector(const float* x, size_t size, double epsilon) {
  const double length = std::sqrt(dot(x, x, size) + epsilon);
  Doubles y(x, x + size);
  for (double& value : y) value /= length;
  return y;
}

}  // namespace

Floats advance(const op::Convolve& convolve, const TokenContext& context) {
  const size_t channels = context.inputs[0].size();
  const Floats taps = context.program.weights[convolve.taps].to_floats();
  const size_t size = taps.size() / channels;
  const std::span<float> tail = own_block(convolve.tail, context);
  Floats rows(tail.begin(), tail.end());
  rows.insert(rows.end(), context.inputs[0].begin(), context.inputs[0].end());
  std::copy_n(&rows[channels], tail.size(), tail.begin());

  Floats y = context.optional_vector(convolve.bias, channels);
  for (size_t channel = 0; channel < channels; ++channel) {
    double sum = y[channel];
    for (size_t j = 0; j < size; ++j) sum += double{taps[channel * size + j]} * rows[j * channels + channel];
    y[channel] = static_cast<float>(apply(convolve.function, sum));
  }
  return y;
}

Floats advance(const op::Mamba2Scan& scan, const TokenContext& context) {
  const Floats& x = context.inputs[0];
  const size_t heads = context.inputs[1].size();
  const size_t state_size = scan.state_size;
  const size_t width = x.size() - 2 * state_size * scan.groups;
  const size_t head_size = width / heads;
  const Floats skip = context.optional_vector(scan.skip, heads);
  Doubles y(width);
  for (size_t head = 0; head < heads; ++head) {
    const HeadTime time = head_time(scan.time, head, context);
    const float* b = &x[width + head / (heads / scan.groups) * state_size];
    const float* c = b + scan.groups * state_size;
    float* state = &own_block(scan.state, context)[head * state_size * head_size];
    for (size_t i = 0; i < head_size; ++i) {
      const size_t channel = head * head_size + i;
      y[channel] = double{skip[head]} * x[channel];
      for (size_t n = 0; n < state_size; ++n) {
        float& value = state[n * head_size + i];
        value = static_cast<float>(time.decay * value + b[n] * time.step * x[channel]);
        y[channel] += double{value} * c[n];
      }
    }
  }
  return to_floats(y);
}

Floats advance(const op::DeltaNet& net, const TokenContext& context) {
  const Floats& x = context.inputs[0];
  const size_t heads = context.inputs[1].size();
  const size_t key_size = net.key_size;
  const size_t keys_width = net.key_heads * key_size;
  const size_t value_size = (x.size() - 2 * keys_width) / heads;
  Doubles y(heads * value_size);
  for (size_t head = 0; head < heads; ++head) {
    const size_t key_head =
        net.sharing == op::DeltaNet::Sharing::kTiled ? head % net.key_heads : head / (heads / net.key_heads);
    const Doubles q = unit_vector(&x[key_head * key_size], key_size, net.epsilon);
    const Doubles k = unit_vector(&x[keys_width + key_head * key_size], key_size, net.epsilon);
    const double decay = head_time(net.time, head, context).decay;
    const double beta = sigmoid(context.inputs[2][head]);
    float* state = &own_block(net.state, context)[head * key_size * value_size];
    for (size_t i = 0; i < value_size; ++i) {
      const size_t channel = head * value_size + i;
      double recalled = 0;
      for (size_t n = 0; n < key_size; ++n) recalled += decay * state[n * value_size + i] * k[n];
      const double change = beta * (x[2 * keys_width + channel] - recalled);
      for (size_t n = 0; n < key_size; ++n) {
        float& value = state[n * value_size + i];
        value = static_cast<float>(decay * value + k[n] * change);
        y[channel] += value * q[n] / std::sqrt(net.key_size);
      }
    }
  }
  return to_floats(y);
}

Floats advance(const op::MambaScan& scan, const TokenContext& context) {
  const Floats& x = context.inputs[0];
  const Floats& b = context.inputs[2];
  const Floats rates = context.program.weights[scan.rates].to_floats();
  const Floats skip = context.program.weights[scan.skip].to_floats();
  const std::span<float> state = own_block(scan.state, context);
  Doubles y(x.size());
  for (size_t channel = 0; channel < x.size(); ++channel) {
    const double step = softplus(context.inputs[1][channel]);
    y[channel] = double{skip[channel]} * x[channel];
    for (size_t n = 0; n < b.size(); ++n) {
      float& value = state[n * x.size() + channel];
      value = static_cast<float>(std::exp(step * rates[channel * b.size() + n]) * value +
                                 b[n] * step * x[channel]);
      y[channel] += double{value} * context.inputs[3][n];
    }
  }
  return to_floats(y);
}

Floats advance(const op::Wkv& wkv, const TokenContext& context) {
  const std::span<const Floats> in = context.inputs;
  const bool replaces = in.size() == 6;
  const size_t size = wkv.head_size;
  Doubles y(in[0].size());
  for (size_t channel = 0; channel < y.size(); ++channel) {
    const size_t head = channel / size * size;
    float* column = &own_block(wkv.state, context)[head * size + channel % size];
    double recalled = 0;
    for (size_t n = 0; replaces && n < size; ++n) recalled += double{column[n * size]} * in[4][head + n];
    for (size_t n = 0; n < size; ++n) {
      const double old = column[n * size];
      const double added =
          double{in[1][head + n]} * in[2][channel] + (replaces ? in[5][head + n] * recalled : 0);
      column[n * size] = static_cast<float>(in[3][head + n] * old + added);
      y[channel] += (replaces ? column[n * size] : old) * in[0][head + n];
    }
  }
  return to_floats(y);
}

}  // namespace suri::reference
