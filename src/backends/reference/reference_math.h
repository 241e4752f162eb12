#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "graph/ops.h"

namespace suri::reference {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

inline Floats to_floats(const Doubles& values) { return {values.begin(), values.end()}; }

inline double dot(const float* x, const float* y, size_t size) {
  double sum = 0;
  for (size_t i = 0; i < size; ++i) sum += double{x[i]} * y[i];
  return sum;
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

inline double apply(Activation function, double x) {
  switch (function) {
    case Activation::kSilu:
      return x * sigmoid(x);
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kGeluErf:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kSigmoid:
      return sigmoid(x);
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kReluSquared:
      return x > 0 ? x * x : 0;
    case Activation::kExp:
      return x < -64 ? 0 : std::exp(std::min(x, 88.0));
    case Activation::kClampedSwish:
      return std::min<double>(x, kSwishLimit) * sigmoid(kSwishSlope * std::min<double>(x, kSwishLimit));
    case Activation::kIdentity:
      break;
  }
  return x;
}

inline double apply(Activation function, double x, double gated) {
  return apply(function, x) * (function == Activation::kClampedSwish
                                   ? std::clamp<double>(gated, -kSwishLimit, kSwishLimit) + 1
                                   : gated);
}

inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace suri::reference
