#pragma once

#include <span>

#include "graph/program.h"

// The patterns that back ends fuse with a product. `id` may be past the last node.
namespace suri {

template <class... Kinds>
bool is_any_of(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

// For each node. The pass's output counts as read.
std::vector<int> count_readers(const Pass& pass);

// Whether the node is f(x) y of the two nodes before it, which nothing else reads.
bool gates_the_two_before(std::span<const Node> nodes, std::span<const int> readers, ValueId id);

// If the node adds the one before it, which nothing else reads, to a value: that value. Else kAbsent.
ValueId added_to_the_one_before(std::span<const Node> nodes, std::span<const int> readers, ValueId id);

}  // namespace suri
