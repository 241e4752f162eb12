#pragma once

#include <span>

#include "graph/program.h"

namespace suri {

// The pass that computes `output` and writes the state. Nodes that lead to neither are dropped, and those
// that lead only to the output, such as most of the last layer, run only on the rows that need it.
Pass prune(std::span<const Node> nodes, ValueId output);

}  // namespace suri
