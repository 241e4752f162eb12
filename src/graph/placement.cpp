#include "graph/placement.h"

#include <algorithm>
#include <numeric>

namespace suri {
namespace {

template <class Kind>
WeightId main_weight_of(const Kind& op) {
  if constexpr (requires { op.table; }) return op.table;
  if constexpr (requires { op.gain; }) return op.gain;
  if constexpr (requires { op.matrix; }) return op.matrix;
  if constexpr (requires { op.matrices; }) return op.matrices;
  if constexpr (requires { op.up; }) return op.up;
  return kAbsent;
}

class NodePlacer {
 public:
  NodePlacer(const Program& program, const Placement& placement, StateHomes& homes)
      : program_(program), placement_(placement), homes_(homes), layers_(program) {}

  std::vector<int> place(const Pass& pass) {
    // What comes before the layers goes with the first of them, and what comes after is the output.
    const auto is_in_layer = [&](const Node& node) { return layer_of(node) != kAbsent; };
    const auto first = std::ranges::find_if(pass.nodes, is_in_layer);
    const auto end = std::find_if(pass.nodes.rbegin(), pass.nodes.rend(), is_in_layer).base();
    int layer = first == pass.nodes.end() ? layers_.count : layer_of(*first);
    int past_its_mixer = kAbsent;
    std::vector<int> devices;
    for (auto node = pass.nodes.begin(); node != pass.nodes.end(); ++node) {
      if (is_in_layer(*node)) {
        if (placement_.cuts_after_mixers && feeds_forward(program_.weights[main_weight(node->op)]))
          past_its_mixer = layer_of(*node);
        layer = layer_of(*node) + (layer_of(*node) == past_its_mixer);
      }
      if (node >= end && main_weight(node->op) != kAbsent) layer = layers_.count;
      devices.push_back(device_of(*node, placement_.layers[layer], devices));
    }
    return devices;
  }

 private:
  int layer_of(const Node& node) const {
    const WeightId weight = main_weight(node.op);
    return weight == kAbsent ? kAbsent : layers_.of_weight[weight];
  }

  template <class Kind>
  int* home_of(const Kind& op) const {
    if constexpr (std::is_same_v<Kind, op::Store> || std::is_same_v<Kind, op::Attention>)
      return &homes_.rows[op.state];
    else if constexpr (requires { op.state; })
      return &homes_.blocks[op.state];
    else if constexpr (requires { op.tail; })
      return &homes_.blocks[op.tail];
    else
      return nullptr;
  }

  bool lasts_only_a_step(const Op& op) const {
    const auto* store = std::get_if<op::Store>(&op);
    const auto* attention = std::get_if<op::Attention>(&op);
    if (store == nullptr && attention == nullptr) return false;
    const RowState& rows = program_.state.rows[store != nullptr ? store->state : attention->state];
    return program_.state.groups[rows.group].retention.kind == Retention::Kind::kStep;
  }

  int device_of(const Node& node, int usual, const std::vector<int>& earlier) const {
    if (lasts_only_a_step(node.op)) return usual;
    if (int* home = std::visit([&](const auto& op) { return home_of(op); }, node.op))
      return *home == kAbsent ? *home = usual : *home;
    if (const WeightId weight = main_weight(node.op); weight != kAbsent) {
      const auto apart = placement_.weights.find(weight);
      return apart == placement_.weights.end() ? usual : apart->second;
    }
    // An op between two weights that lie apart is not worth a trip back.
    const bool can_stay = !node.inputs.empty() && std::ranges::all_of(node.inputs, [&](ValueId input) {
      return earlier[input] == earlier.back();
    });
    return can_stay ? earlier.back() : usual;
  }

  const Program& program_;
  const Placement& placement_;
  StateHomes& homes_;
  LayerMap layers_;
};

}  // namespace

WeightId main_weight(const Op& op) {
  return std::visit([](const auto& kind) { return main_weight_of(kind); }, op);
}

LayerMap::LayerMap(const Program& program) {
  std::map<std::string_view, int> numbers;
  for (const Tensor& weight : program.weights) {
    const size_t start = weight.name.find("blk.");
    const size_t end = start == std::string::npos ? start : weight.name.find('.', start + 4);
    of_weight.push_back(
        end == std::string::npos
            ? kAbsent
            : numbers.try_emplace(std::string_view(weight.name).substr(0, end), numbers.size())
                  .first->second);
  }
  count = static_cast<int>(numbers.size());
}

std::vector<double> LayerMap::bytes(const Program& program, const Placement& placement) const {
  const std::map<WeightId, int>& apart = placement.weights;
  double output = 0;
  std::vector<double> sizes(count + 1, 1);
  for (WeightId id = 0; id < std::ssize(program.weights); ++id) {
    if (of_weight[id] != kAbsent && !apart.contains(id))
      sizes[of_weight[id] + (placement.cuts_after_mixers && feeds_forward(program.weights[id]))] +=
          static_cast<double>(program.weights[id].bytes());
  }
  for (const auto& [id, pass] : program.passes) {
    for (const Node& node : pass.nodes) {
      const auto* product = std::get_if<op::MatMul>(&node.op);
      if (product != nullptr && of_weight[product->matrix] == kAbsent && !apart.contains(product->matrix))
        output = std::max(output, static_cast<double>(program.weights[product->matrix].bytes()));
    }
  }
  sizes.back() += output;
  return sizes;
}

std::map<PassId, std::vector<int>> place_nodes(const Program& program, const Placement& placement,
                                               StateHomes& homes) {
  homes = {std::vector(program.state.rows.size(), kAbsent),
           std::vector(program.state.blocks.size(), kAbsent)};
  NodePlacer placer(program, placement, homes);
  std::map<PassId, std::vector<int>> devices;
  for (const auto& [id, pass] : program.passes) devices[id] = placer.place(pass);
  return devices;
}

// With a device for each layer, an attention goes to the layer whose state it reads.
std::vector<int> earliest_states_used(const Program& program) {
  const LayerMap layers(program);
  Placement apart{std::vector<int>(layers.count + 1)};
  std::iota(apart.layers.begin(), apart.layers.end(), 0);
  std::vector<int> earliest(apart.layers.begin(), apart.layers.end() - 1);
  StateHomes homes;
  for (const auto& [id, devices] : place_nodes(program, apart, homes)) {
    int layer = kAbsent;
    for (size_t index = 0; index < devices.size(); ++index) {
      const Op& op = program.passes.at(id).nodes[index].op;
      if (const WeightId weight = main_weight(op); weight != kAbsent && layers.of_weight[weight] != kAbsent)
        layer = layers.of_weight[weight];
      if (layer != kAbsent && std::holds_alternative<op::Attention>(op))
        earliest[layer] = std::min(earliest[layer], devices[index]);
    }
  }
  return earliest;
}

}  // namespace suri
