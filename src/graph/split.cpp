#include "graph/split.h"

#include "graph/fusion.h"
#include "graph/scratch_planner.h"

namespace suri {
namespace {

class PassSplitter {
 public:
  PassSplitter(const Pass& pass, std::span<const int> devices, int step_tokens)
      : pass_(pass), devices_(devices), trips_(pass.nodes.size()) {
    for (size_t id = 0; id < devices.size(); ++id) {
      leg_of_.push_back(id == 0 ? 0 : leg_of_.back() + (devices[id] != devices[id - 1]));
      for (const ValueId input : pass.nodes[id].inputs) {
        if (leg_of_[input] == leg_of_[id] || is_made_anew(input)) continue;
        trips_[input] = {sizeof(float) * pass.nodes[input].width * step_tokens, leg_of_[input], leg_of_[id]};
      }
    }
    exchange_ = plan_scratch(trips_);
  }

  size_t exchange_floats() const { return exchange_.bytes / sizeof(float); }

  std::vector<Leg> add_legs(std::vector<Program>& parts) {
    std::vector<Leg> legs;
    for (ValueId id = 0; id < std::ssize(pass_.nodes);) {
      std::map<PassId, Pass>& passes = parts[devices_[id]].passes;
      Leg& leg = legs.emplace_back(Leg{devices_[id], static_cast<PassId>(passes.size())});
      leg_ = &passes[leg.pass];
      new_ids_.assign(pass_.nodes.size(), kAbsent);
      for (const int index = leg_of_[id]; id < std::ssize(pass_.nodes) && leg_of_[id] == index; ++id) {
        add_node(id);
        leg.serves_only_outputs &= pass_.nodes[id].rows == RowSet::kOutputs;
      }
      for (ValueId value = 0; value < id; ++value) {
        if (trips_[value].last >= std::ssize(legs))
          leg.carried.push_back({place_of(value), pass_.nodes[value].width});
      }
    }
    return legs;
  }

 private:
  bool is_made_anew(ValueId id) const { return is_any_of<op::RopeAngles>(pass_.nodes[id].op); }
  size_t place_of(ValueId id) const { return exchange_.offsets[id] / sizeof(float); }

  ValueId append(Node node) {
    leg_->nodes.push_back(std::move(node));
    return static_cast<ValueId>(leg_->nodes.size() - 1);
  }

  void add_node(ValueId id) {
    Node node = pass_.nodes[id];
    for (ValueId& input : node.inputs) {
      const Node& source = pass_.nodes[input];
      if (new_ids_[input] == kAbsent)
        new_ids_[input] =
            append(is_made_anew(input)
                       ? source
                       : Node{op::Receive{place_of(input), source.width}, {}, source.width, source.rows});
      input = new_ids_[input];
    }
    new_ids_[id] = append(std::move(node));
    if (id == pass_.output) leg_->output = new_ids_[id];
    if (trips_[id].bytes > 0) append({op::Send{place_of(id)}, {new_ids_[id]}, 0, pass_.nodes[id].rows});
  }

  const Pass& pass_;
  std::span<const int> devices_;
  std::vector<int> leg_of_;
  std::vector<Lifetime> trips_;  // in legs, of the values that are sent
  ScratchPlan exchange_;
  Pass* leg_ = nullptr;
  std::vector<ValueId> new_ids_;  // within that leg
};

}  // namespace

SplitProgram::SplitProgram(const Program& program, const Placement& placement, int devices, int step_tokens)
    : parts(devices, {program.weights, program.state}) {
  for (const auto& [id, of_nodes] : place_nodes(program, placement, homes)) {
    PassSplitter splitter(program.passes.at(id), of_nodes, step_tokens);
    legs[id] = splitter.add_legs(parts);
    exchange_floats = std::max(exchange_floats, splitter.exchange_floats());
  }
  for (int device = 0; device < devices; ++device) {
    StateLayout& state = parts[device].state;
    for (size_t id = 0; id < state.rows.size(); ++id) {
      if (homes.rows[id] != device && homes.rows[id] != kAbsent) state.rows[id].heads = 0;
    }
    for (size_t id = 0; id < state.blocks.size(); ++id) {
      if (homes.blocks[id] != device) state.blocks[id].floats = 0;
    }
  }
}

}  // namespace suri
