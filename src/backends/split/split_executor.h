#pragma once

#include "graph/backend.h"
#include "graph/split.h"

namespace suri {

// The changes to the weights that a part uses.
AdapterWeights adapter_for(const Program& part, const AdapterWeights& whole);

// Runs each leg of a step on its device, in turn. A back end whose part is empty is not used.
std::unique_ptr<Executor> load_split(SplitProgram program, std::span<const std::shared_ptr<Backend>> backends,
                                     const Capacity& capacity, const WeightOptions& options);

}  // namespace suri
