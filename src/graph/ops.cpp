#include "graph/ops.h"

#include <algorithm>
#include <cmath>

namespace suri::op {

// In single precision, as the models were trained: some distances lie exactly between two buckets.
int RelativeBias::bucket(int distance, int buckets) const {
  const int count = both_ways ? buckets / 2 : buckets;
  const int first = both_ways && distance > 0 ? count : 0;
  const int length = both_ways ? std::abs(distance) : std::max(-distance, 0);
  const int exact = count / 2;
  if (length < exact) return first + length;
  if (length >= max_distance) return first + count - 1;
  const float fraction = std::log(static_cast<float>(length) / static_cast<float>(exact)) /
                         static_cast<float>(std::log(static_cast<double>(max_distance) / exact));
  return first + std::min(exact + static_cast<int>(fraction * static_cast<float>(count - exact)), count - 1);
}

float ScaleByPosition::at(int32_t position) const {
  const int64_t intervals = (int64_t{position} + offset) / interval;
  return static_cast<float>(1 + factor * std::log1p(static_cast<double>(intervals)));
}

}  // namespace suri::op
