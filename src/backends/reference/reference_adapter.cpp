#include "backends/reference/reference_adapter.h"

namespace suri::reference {
namespace {

const AdapterWeights& weights_of(const LoadedAdapter* adapter) {
  return static_cast<const Adapter*>(adapter)->weights;
}

// Adds the combination of `vectors`, which are [rank][y's size], with the factors `factor_of(k)`.
template <class FactorOf>
void add_combination(const LowRankChange& change, const Floats& vectors, double scale,
                     const FactorOf& factor_of, Floats& y) {
  Doubles sums(y.begin(), y.end());
  for (size_t k = 0; k < change.gains.size(); ++k) {
    const double factor = scale * change.gains[k] * factor_of(k);
    for (size_t i = 0; i < y.size(); ++i) sums[i] += factor * vectors[k * y.size() + i];
  }
  y = to_floats(sums);
}

}  // namespace

void adapt_product(const Range& range, WeightId matrix, int part, const Floats& x, Floats& y) {
  for (const auto& [adapter, scale] : range.adapters) {
    for (const LowRankChange& change : weights_of(adapter).products) {
      const auto factor_of = [&](size_t k) { return dot(&change.down[k * x.size()], x.data(), x.size()); };
      if (change.weight == matrix && change.part == part)
        add_combination(change, change.up, scale, factor_of, y);
    }
  }
}

void adapt_table_row(const Range& range, WeightId table, int64_t row, Floats& values) {
  for (const auto& [adapter, scale] : range.adapters) {
    for (const LowRankChange& change : weights_of(adapter).tables) {
      const auto factor_of = [&](size_t k) { return change.up[change.up.size() / change.rank() * k + row]; };
      if (change.weight == table) add_combination(change, change.down, scale, factor_of, values);
    }
  }
}

void adapt_stream(const Range& range, int layer, Floats& values) {
  for (const auto& [adapter, scale] : range.adapters) {
    const auto found = weights_of(adapter).directions.find(layer);
    if (found == weights_of(adapter).directions.end()) continue;
    for (size_t i = 0; i < values.size(); ++i) values[i] += scale * found->second[i % found->second.size()];
  }
}

}  // namespace suri::reference
