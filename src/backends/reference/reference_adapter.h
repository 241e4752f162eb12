#pragma once

#include "backends/reference/reference_math.h"
#include "graph/adapter.h"
#include "graph/step.h"

namespace suri::reference {

struct Adapter final : LoadedAdapter {
  explicit Adapter(AdapterWeights held) : weights(std::move(held)) {}

  AdapterWeights weights;
};

// Each adds what the range's adapters do: to a product by one part of a matrix, to a row of a table, and to
// the stream after a layer.
void adapt_product(const Range& range, WeightId matrix, int part, const Floats& x, Floats& y);
void adapt_table_row(const Range& range, WeightId table, int64_t row, Floats& values);
void adapt_stream(const Range& range, int layer, Floats& values);

}  // namespace suri::reference
