#include "quant/search.h"

namespace suri::search {

void weigh(std::span<const float> values, const float* importance, float* weights) {
  constexpr float kLeastShare = 1e-6F;  // a column that was never used may be used yet
  float mean_square = 0;
  for (const float value : values) mean_square += value * value / static_cast<float>(values.size());
  const float top = importance == nullptr ? 0 : *std::max_element(importance, importance + values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const float share = top > 0 ? importance[i] / top + kLeastShare : 1;
    weights[i] = (kImp == 1 ? share : std::pow(share, kImp)) *
                 (kPower == 0     ? 1
                  : kPower == 0.5 ? std::sqrt(kFloor + values[i] * values[i] / mean_square)
                                  : std::pow(kFloor + values[i] * values[i] / mean_square, kPower));
  }
}

}  // namespace suri::search
