#pragma once

#include <map>
#include <vector>

#include "graph/program.h"

namespace suri {

// The matrix, table or gain by which an op is placed; kAbsent if it has none.
WeightId main_weight(const Op& op);

// A program's layers in the order of their weights, known by their tensors' names: all up to "blk.N.".
struct LayerMap {
  explicit LayerMap(const Program& program);

  // Of each layer's weights but those that lie `apart`, and then of the output layer's.
  std::vector<double> bytes(const Program& program, const std::map<WeightId, int>& apart = {}) const;

  int count = 0;
  std::vector<int> of_weight;  // kAbsent for one of no layer
};

// Which device runs what. Devices are numbered from 0.
struct Placement {
  std::vector<int> layers;          // for each layer, and then for the output
  std::map<WeightId, int> weights;  // those that lie apart from their layer
};

// The devices that hold each state; kAbsent for one that lasts only for a step, which each device has.
struct StateHomes {
  std::vector<int> rows;
  std::vector<int> blocks;
};

// For each pass, the device of each node. An op with state goes where its first layer is, and so do the ops
// of other layers that share that state.
std::map<PassId, std::vector<int>> place_nodes(const Program& program, const Placement& placement,
                                               StateHomes& homes);

// For each layer, the earliest whose state it uses: mostly itself.
std::vector<int> earliest_states_used(const Program& program);

}  // namespace suri
