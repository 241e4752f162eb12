#pragma once

#include <map>
#include <vector>

#include "graph/program.h"

namespace suri {

// The matrix, table or gain by which an op is placed; kAbsent if it has none.
WeightId main_weight(const Op& op);

// Which device runs what. Devices are numbered from 0.
struct Placement {
  std::vector<int> layers;          // for each layer, and then for the output
  std::map<WeightId, int> weights;  // those that lie apart from their layer
  // Each layer's feed-forward part goes with the next layer, and the last one's with the output. Like the
  // output, that one is idle during a prompt, so this shares a prompt's work out more evenly for the same
  // memory.
  bool cuts_after_mixers = false;
};

inline bool feeds_forward(const Tensor& weight) { return weight.name.find(".ffn_") != std::string::npos; }

// A program's layers in the order of their weights, known by their tensors' names: all up to "blk.N.".
struct LayerMap {
  explicit LayerMap(const Program& program);

  // Of each layer's weights but those that lie apart, and then of the output layer's.
  std::vector<double> bytes(const Program& program, const Placement& placement) const;

  int count = 0;
  std::vector<int> of_weight;  // kAbsent for one of no layer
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
