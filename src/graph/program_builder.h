#pragma once

#include <initializer_list>
#include <span>

#include "graph/program.h"

namespace suri {

class ProgramBuilder;

// The result of a recorded op.
struct Value {
  ProgramBuilder* builder = nullptr;
  ValueId id = kAbsent;

  int width() const;
};

Value operator+(Value x, Value y);
Value operator*(Value x, float factor);
Value operator-(Value x, Value y);
Value operator*(Value x, Value y);
Value operator+(Value x, float offset);
inline Value& operator+=(Value& x, Value y) { return x = x + y; }
Value activate(Activation function, Value x);
Value gate(Activation function, Value x, Value y);  // function(x) y
Value slice(Value x, int first, int count);
Value join(Value x, Value y);

class ProgramBuilder {
 public:
  WeightId add_weight(Tensor tensor);
  const Tensor& weight(WeightId id) const { return program_.weights[id]; }

  // Puts the state in the group of its retention rule.
  StateId add_rows(RowState state, Retention retention = {});

  BlockId add_block(int64_t floats);

  // Throws FormatError if the sizes of the inputs, the weights and the state do not fit the op.
  Value add(Op op, std::initializer_list<Value> inputs = {});
  int width(ValueId id) const { return nodes_[id].width; }

  // The last op gave the stream that this layer passes on, unless it has no result.
  void end_layer(int index) {
    if (!nodes_.empty() && nodes_.back().width > 0) nodes_.back().ends_layer = index;
  }

  // A pass that computes `output` and writes all the state recorded so far. With `Value{}` it has no output.
  void add_pass(PassId id, Value output);

  // Forgets the ops recorded so far, and their values, so that later passes do not write their state: a
  // decoder starts here. The weights, the state and the earlier passes stay.
  void clear_ops() { nodes_.clear(); }

  const Program& program() const { return program_; }
  Program finish() { return std::move(program_); }

 private:
  Program program_;
  std::vector<Node> nodes_;
};

}  // namespace suri
