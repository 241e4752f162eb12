#include "quant/search.h"

namespace suri::search {

void weigh(std::span<const float> values, const float* importance, float* weights) {
  constexpr float kLeastShare = 1e-6F;  // a column that was never used may be used yet
  const auto size = static_cast<int>(values.size());
  Four squares{};
  for (int i = 0; i < size; i += 4) squares += four_at(&values[i]) * four_at(&values[i]);
  const float inverse_mean = static_cast<float>(size) / (squares[0] + squares[1] + squares[2] + squares[3]);
  const float top = importance == nullptr ? 0 : Sample{importance, nullptr, size}.extreme();
  for (int i = 0; i < size; i += 4) {
    const Four shares = (top > 0 ? four_at(importance + i) / top : four_of(1)) + kLeastShare;
    const Four sizes = 1 + four_at(&values[i]) * four_at(&values[i]) * inverse_mean;
    for (int lane = 0; lane < 4; ++lane) weights[i + lane] = shares[lane] * std::sqrt(sizes[lane]);
  }
}

}  // namespace suri::search
