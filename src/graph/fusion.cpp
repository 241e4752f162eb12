#include "graph/fusion.h"

#include <algorithm>

namespace suri {

std::vector<int> count_readers(const Pass& pass) {
  std::vector<int> readers(pass.nodes.size());
  for (const Node& node : pass.nodes) {
    for (const ValueId input : node.inputs) ++readers[input];
  }
  if (pass.output != kAbsent) ++readers[pass.output];
  return readers;
}

bool gates_the_two_before(std::span<const Node> nodes, std::span<const int> readers, ValueId id) {
  return id < std::ssize(nodes) && is_any_of<op::Activate>(nodes[id].op) &&
         nodes[id].inputs == std::vector{id - 2, id - 1} && readers[id - 2] == 1 && readers[id - 1] == 1;
}

ValueId added_to_the_one_before(std::span<const Node> nodes, std::span<const int> readers, ValueId id) {
  if (id >= std::ssize(nodes) || !is_any_of<op::Add>(nodes[id].op) || readers[id - 1] != 1) return kAbsent;
  const auto [earlier, later] = std::minmax(nodes[id].inputs[0], nodes[id].inputs[1]);
  return later == id - 1 ? earlier : kAbsent;
}

}  // namespace suri
