#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/vector_math.h"

namespace suri::cpu::SURI_ISA {
namespace {

// y = function(inputs...), lane by lane.
template <class Function, class... Inputs>
SURI_INLINE void map_row(float* y, int size, Function function, const Inputs*... inputs) {
  int i = 0;
  for (; i + kLanes <= size; i += kLanes) store(y + i, function(load<F32>(inputs + i)...));
  if (i < size) store_some(y + i, function(load_some(inputs + i, size - i)...), size - i);
}

template <class Function>
SURI_INLINE float sum_row(const float* x, int size, Function term) {
  F32 sums = {};
  int i = 0;
  for (; i + kLanes <= size; i += kLanes) sums += term(load<F32>(x + i));
  if (i < size) sums += lane_numbers() < size - i ? term(load_some(x + i, size - i)) : F32{};
  return sum_lanes(sums);
}

float sum_values(const float* x, int size) {
  return sum_row(x, size, [](F32 v) { return v; });
}

float sum_squares(const float* x, float centre, int size) {
  return sum_row(x, size, [&](F32 v) { return (v - centre) * (v - centre); });
}

void norm_row(const op::Norm& norm, const float* x, const float* gain, const float* bias, float* y) {
  const auto size = static_cast<float>(norm.size);
  const float mean = norm.kind == op::Norm::Kind::kLayer ? sum_values(x, norm.size) / size : 0;
  const float variance = sum_squares(x, mean, norm.size) / size;
  const float factor = 1 / __builtin_sqrtf(variance + norm.epsilon);
  const auto plain = [&](F32 v) { return (v - mean) * factor; };
  const auto scaled = [&](F32 v, F32 g) { return plain(v) * g; };
  const auto shifted = [&](F32 v, F32 g, F32 b) { return scaled(v, g) + b; };
  if (gain == nullptr) return map_row(y, norm.size, plain, x);
  if (bias == nullptr) return map_row(y, norm.size, scaled, x, gain);
  map_row(y, norm.size, shifted, x, gain, bias);
}

void activate_row(Activation function, const float* x, const float* factors, float* y, int size) {
  const auto apply = [&](auto curve) {
    const auto gated = [&](F32 v, F32 factor) { return curve(v) * factor; };
    if (factors == nullptr) return map_row(y, size, curve, x);
    map_row(y, size, gated, x, factors);
  };
  switch (function) {
    case Activation::kSilu:
      return apply([](F32 v) { return silu(v); });
    case Activation::kGeluTanh:
      return apply([](F32 v) { return gelu_tanh(v); });
    case Activation::kGeluErf:
      return apply([](F32 v) { return gelu_erf(v); });
    case Activation::kRelu:
      return apply([](F32 v) { return greater(v, F32{}); });
    case Activation::kSigmoid:
      return apply([](F32 v) { return sigmoid(v); });
    case Activation::kTanh:
      return apply([](F32 v) { return tanh(v); });
    case Activation::kIdentity:
      return apply([](F32 v) { return v; });
    case Activation::kReluSquared:
      return apply([](F32 v) { return greater(v, F32{}) * greater(v, F32{}); });
    case Activation::kExp:
      return apply([](F32 v) { return exp(v); });
    case Activation::kClampedSwish: {
      const F32 limit = splat(kSwishLimit);
      const auto curve = [&](F32 v) { return lesser(v, limit) * sigmoid(lesser(v, limit) * kSwishSlope); };
      const auto gated = [&](F32 v, F32 factor) {
        return curve(v) * (lesser(greater(factor, -limit), limit) + 1.0F);
      };
      return factors == nullptr ? map_row(y, size, curve, x) : map_row(y, size, gated, x, factors);
    }
  }
}

void xielu_row(const op::Xielu& xielu, const float* x, float* y, int size) {
  const auto curve = [&](F32 v) {
    const F32 below = (exp(lesser(v, splat(xielu.epsilon))) - 1.0F - v) * xielu.negative;
    return fma(v, splat(xielu.slope), v > 0.0F ? v * v * xielu.positive : below);
  };
  map_row(y, size, curve, x);
}

void scale_and_add_row(const float* x, float factor, float offset, float* y, int size) {
  const auto line = [&](F32 v) { return v * factor + offset; };
  map_row(y, size, line, x);
}

void add_rows(const float* x, const float* other, float* y, int size) {
  const auto sum = [](F32 a, F32 b) { return a + b; };
  map_row(y, size, sum, x, other);
}

void scale_row(const float* x, float factor, float* y, int size) {
  const auto scaled = [&](F32 v) { return v * factor; };
  map_row(y, size, scaled, x);
}

void add_scaled_row(const float* x, float factor, float* y, int size) {
  const auto sum = [&](F32 v, F32 before) { return fma(v, splat(factor), before); };
  map_row(y, size, sum, x, y);
}

void set_row_length(const float* x, float length, float epsilon, float* y, int size) {
  const float squares = sum_squares(x, 0, size);
  scale_row(x, length / __builtin_sqrtf(squares + epsilon), y, size);
}

void softmax_row(const float* x, float* y, int size) {
  float top = x[0];
  for (int i = 1; i < size; ++i) top = greater(top, x[i]);
  const auto weight = [&](F32 v) { return exp(v - top); };
  map_row(y, size, weight, x);
  scale_row(y, 1 / sum_values(y, size), y, size);
}

void rotate_head(RopeStyle style, const float* x, const float* angles, int pairs, float* y) {
  const float* sines = angles + pairs;
  if (style == RopeStyle::kHalves) {
    for (int i = 0; i < pairs; i += kLanes) {
      const int count = pairs - i;
      const F32 a = load_some(x + i, count);
      const F32 b = load_some(x + pairs + i, count);
      const F32 cosine = load_some(angles + i, count);
      const F32 sine = load_some(sines + i, count);
      store_some(y + i, a * cosine - b * sine, count);
      store_some(y + pairs + i, a * sine + b * cosine, count);
    }
    return;
  }
  const F32 signs = (lane_numbers() & 1) == 0 ? splat(-1.0F) : splat(1.0F);
  for (int first = 0; first < pairs; first += kLanes) {
    const auto cosines_here = I32(load_some(angles + first, pairs - first));
    const auto sines_here = I32(load_some(sines + first, pairs - first));
    for (int i = 2 * first; i < 2 * lesser(first + kLanes, pairs); i += kLanes) {
      const I32 pair_of_lane = (lane_numbers() + (i - 2 * first)) >> 1;
      const F32 own = load_some(x + i, 2 * pairs - i);
      const F32 partner = F32(permute(I32(own), lane_numbers() ^ 1)) * signs;
      const F32 rotated =
          own * F32(permute(cosines_here, pair_of_lane)) + partner * F32(permute(sines_here, pair_of_lane));
      store_some(y + i, rotated, 2 * pairs - i);
    }
  }
}

void row_to_halves(const float* x, uint16_t* y, int size) {
  int i = 0;
  for (; i + kLanes <= size; i += kLanes) store_halves(y + i, load<F32>(x + i));
  if (i == size) return;
  uint16_t tail[kLanes];
  store_halves(tail, load_some(x + i, size - i));
  __builtin_memcpy(y + i, tail, sizeof(uint16_t) * (size - i));
}

}  // namespace

void add_row_kernels(KernelTable& table) {
  table.norm = norm_row;
  table.activate = activate_row;
  table.add = add_rows;
  table.scale = scale_row;
  table.scale_and_add = scale_and_add_row;
  table.xielu = xielu_row;
  table.sum = sum_values;
  table.sum_squares = sum_squares;
  table.add_scaled = add_scaled_row;
  table.set_length = set_row_length;
  table.softmax = softmax_row;
  table.rotate = rotate_head;
  table.to_halves = row_to_halves;
}

}  // namespace suri::cpu::SURI_ISA
