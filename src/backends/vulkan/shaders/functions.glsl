// Activations. Devices' own tanh overflows, and has few good bits near 0.

// As suri::Activation.
const uint kSilu = 0, kGeluTanh = 1, kGeluErf = 2, kRelu = 3, kSigmoid = 4, kTanh = 5, kIdentity = 6;
const uint kReluSquared = 7, kExp = 8, kClampedSwish = 9;
const float kSwishSlope = 1.702, kSwishLimit = 7;

// These keep a NaN, so that damage stays visible.
float at_most(float x, float limit) { return x > limit ? limit : x; }
float at_least(float x, float limit) { return x < limit ? limit : x; }

float sigmoid(float x) { return 1 / (1 + exp(at_most(-x, 80))); }

float exp_minus_one(float x) {
  const float series =
      x * (1 + x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * (1. / 120 + x * (1. / 720))))));
  return abs(x) < 0.2 ? series : exp(x) - 1;
}

float exact_tanh(float x) {
  const float grown = exp_minus_one(2 * at_most(abs(x), 20));
  return (x < 0 ? -grown : grown) / (grown + 2);
}

// ln(1 + e^-|x|) by the series of artanh, since a device's log is poor near 1.
float softplus(float x) {
  const float small = exp(-abs(x));
  const float z = small / (2 + small);
  const float q = z * z;
  const float series = 1 + q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11 + q / 13)))));
  return at_least(x, 0) + 2 * z * series;
}

// The normal distribution below x, by formula 7.1.26 of Abramowitz and Stegun.
float normal_share(float x) {
  const float t = 1 / (1 + 0.3275911 * 0.70710678 * abs(x));
  const float series =
      t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  const float tail = 0.5 * series * exp(-0.5 * x * x);
  return x < 0 ? tail : 1 - tail;
}

float activate(uint function, float x) {
  if (function == kSilu) return x * sigmoid(x);
  if (function == kGeluTanh) return x * sigmoid(1.5957691 * (x + 0.044715 * x * x * x));
  if (function == kGeluErf) return x * normal_share(x);
  if (function == kRelu) return at_least(x, 0);
  if (function == kSigmoid) return sigmoid(x);
  if (function == kTanh) return exact_tanh(x);
  if (function == kReluSquared) return at_least(x, 0) * at_least(x, 0);
  if (function == kExp) return x < -64 ? 0 : exp(at_most(x, 88));
  if (function == kClampedSwish)
    return at_most(x, kSwishLimit) * sigmoid(kSwishSlope * at_most(x, kSwishLimit));
  return x;
}

float gate(uint function, float x, float gated) {
  if (function == kClampedSwish) gated = at_least(at_most(gated, kSwishLimit), -kSwishLimit) + 1;
  return activate(function, x) * gated;
}
