#include "graph/program_builder.h"

#include <algorithm>

#include "base/error.h"
#include "graph/op_width.h"
#include "graph/prune.h"

namespace suri {

int Value::width() const { return builder->width(id); }

Value operator+(Value x, Value y) { return x.builder->add(op::Add{}, {x, y}); }

Value operator*(Value x, float factor) { return factor == 1 ? x : x.builder->add(op::Scale{factor}, {x}); }

Value operator-(Value x, Value y) { return x + y * -1; }

Value operator*(Value x, Value y) { return x.builder->add(op::Multiply{}, {x, y}); }

Value operator+(Value x, float offset) { return x.builder->add(op::Scale{1, offset}, {x}); }

Value slice(Value x, int first, int count) { return x.builder->add(op::Join{{{0, first, count}}}, {x}); }

Value join(Value x, Value y) {
  return x.builder->add(op::Join{{{0, 0, x.width()}, {1, 0, y.width()}}}, {x, y});
}

Value activate(Activation function, Value x) { return x.builder->add(op::Activate{function}, {x}); }

Value gate(Activation function, Value x, Value y) { return x.builder->add(op::Activate{function}, {x, y}); }

WeightId ProgramBuilder::add_weight(Tensor tensor) {
  program_.weights.push_back(std::move(tensor));
  return static_cast<WeightId>(program_.weights.size() - 1);
}

StateId ProgramBuilder::add_rows(RowState state, Retention retention) {
  std::vector<PageGroup>& groups = program_.state.groups;
  const auto same = [&](const PageGroup& group) { return group.retention == retention; };
  state.group = static_cast<int>(std::find_if(groups.begin(), groups.end(), same) - groups.begin());
  if (state.group == std::ssize(groups)) groups.push_back({retention});
  program_.state.rows.push_back(std::move(state));
  return static_cast<StateId>(program_.state.rows.size() - 1);
}

BlockId ProgramBuilder::add_block(int64_t floats) {
  constexpr int64_t kMaxFloats = 1 << 28;
  if (floats < 1 || floats > kMaxFloats) {
    throw LimitError("a recurrent state of {} values is outside the limit of {}", floats, kMaxFloats);
  }
  program_.state.blocks.push_back({static_cast<int>(floats)});
  return static_cast<BlockId>(program_.state.blocks.size() - 1);
}

Value ProgramBuilder::add(Op op, std::initializer_list<Value> inputs) {
  // Layers with the same rotation share its angles.
  if (const auto* angles = std::get_if<op::RopeAngles>(&op)) {
    for (ValueId id = 0; id < std::ssize(nodes_); ++id) {
      const auto* earlier = std::get_if<op::RopeAngles>(&nodes_[id].op);
      if (earlier != nullptr && *earlier == *angles) return {this, id};
    }
  }
  Node node{.op = std::move(op)};
  std::vector<int> widths;
  for (const Value input : inputs) {
    node.inputs.push_back(input.id);
    widths.push_back(input.width());
  }
  node.width = op_width(node.op, widths, program_);
  nodes_.push_back(std::move(node));
  return {this, static_cast<ValueId>(nodes_.size() - 1)};
}

void ProgramBuilder::add_pass(PassId id, Value output) { program_.passes[id] = prune(nodes_, output.id); }

}  // namespace suri
