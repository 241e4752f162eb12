#include "graph/prune.h"

#include <algorithm>

namespace suri {
namespace {

enum class Need { kNothing, kOutputRows, kAllRows };

std::vector<Need> find_needs(std::span<const Node> nodes, ValueId output) {
  std::vector<Need> needs(nodes.size());
  if (output != kAbsent) needs[output] = Need::kOutputRows;
  for (size_t id = nodes.size(); id-- > 0;) {
    if (writes_state(nodes[id].op)) needs[id] = Need::kAllRows;
    for (const ValueId input : nodes[id].inputs) needs[input] = std::max(needs[input], needs[id]);
  }
  return needs;
}

}  // namespace

Pass prune(std::span<const Node> nodes, ValueId output) {
  const std::vector<Need> needs = find_needs(nodes, output);
  Pass pass;
  const auto append = [&](Node node) {
    pass.nodes.push_back(std::move(node));
    return static_cast<ValueId>(pass.nodes.size() - 1);
  };

  // Each old value's new id, with all its rows and with the output rows alone.
  std::vector<ValueId> whole(nodes.size(), kAbsent);
  std::vector<ValueId> selected(nodes.size(), kAbsent);
  const auto output_rows_of = [&](ValueId id) {
    if (selected[id] == kAbsent) {
      selected[id] = append({op::SelectOutputs{}, {whole[id]}, nodes[id].width, RowSet::kOutputs});
    }
    return selected[id];
  };

  for (size_t id = 0; id < nodes.size(); ++id) {
    if (needs[id] == Need::kNothing) continue;
    const bool all_rows = needs[id] == Need::kAllRows;
    Node node = nodes[id];
    node.rows = all_rows ? RowSet::kAll : RowSet::kOutputs;
    for (ValueId& input : node.inputs) input = all_rows ? whole[input] : output_rows_of(input);
    (all_rows ? whole : selected)[id] = append(std::move(node));
  }
  if (output != kAbsent) pass.output = output_rows_of(output);
  return pass;
}

}  // namespace suri
