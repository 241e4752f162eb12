#pragma once

#include "graph/backend.h"

namespace suri {

// The least that a step must do.
struct Work {
  double bytes = 0;  // of weights and state, read
  double byte_products = 0;
  double float_products = 0;

  // The time that a device with these limits cannot beat.
  double seconds(const DeviceLimits& limits) const;
};

// Sequences that each add `tokens` to `depth` earlier ones, and want output for the last or for all.
struct StepShape {
  int sequences = 1;
  int tokens = 1;
  int depth = 0;
  bool all_outputs = false;
};

// Tokens are taken to choose their experts evenly and at random.
Work estimate_work(const Program& program, PassId pass, const Capacity& capacity, const StepShape& shape);

}  // namespace suri
