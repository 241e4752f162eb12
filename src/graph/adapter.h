#pragma once

#include <map>
#include <vector>

#include "graph/ops.h"

// Adapters are no part of a program. They lie beside it, and each range of a step names those that it wants.
namespace suri {

// Adds the sum over k of gains[k] up[k][row] down[k][column] to each value of a matrix.
struct LowRankChange {
  WeightId weight = kAbsent;
  int part = 0;              // the expert or the head
  std::vector<float> gains;  // [rank]
  std::vector<float> down;   // [rank][columns]
  std::vector<float> up;     // [rank][rows]

  int rank() const { return static_cast<int>(gains.size()); }
};

// What an adapter adds at a scale of 1. A tied embedding is one weight, but is changed for each use apart.
struct AdapterWeights {
  // For op::MatMul, op::Experts and op::HeadMatMul; at most one for each part of a weight.
  std::vector<LowRankChange> products;
  std::vector<LowRankChange> tables;  // for op::Embed
  // By Node::ends_layer. Where a model has several streams side by side, each takes the direction.
  std::map<int, std::vector<float>> directions;
};

// An adapter as one executor holds it. Only that executor's steps may name it, but it may outlive them.
class LoadedAdapter {
 public:
  virtual ~LoadedAdapter() = default;
};

}  // namespace suri
