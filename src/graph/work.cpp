#include "graph/work.h"

#include <algorithm>
#include <cmath>

namespace suri {
namespace {

// `share` of the matrix is read, and `uses` whole matrices' worth of it is multiplied.
void add_matrix(Work& work, const Tensor& matrix, double share, double uses) {
  work.bytes += share * static_cast<double>(matrix.bytes());
  const bool is_float = type_info(matrix.type).block_size == 1;
  (is_float ? work.float_products : work.byte_products) += uses * static_cast<double>(matrix.elements());
}

void add_attention(Work& work, const op::Attention& attention, const StateLayout& state,
                   const Capacity& capacity, const StepShape& shape, int queries) {
  const RowState& rows = state.rows[attention.state];
  const Retention& retention = state.groups[rows.group].retention;
  const int end = shape.depth + shape.tokens;
  double seen = 0;
  for (int index = end - queries; index < end; ++index) {
    seen += retention.kind == Retention::Kind::kStep ? end : index + 1 - retention.first_needed(index);
  }
  work.float_products += seen * shape.sequences * attention.heads * (rows.key_size + rows.value_size);
  const auto row_size = static_cast<double>(stored_row_bytes(rows, capacity.key_type, capacity.value_type));
  work.bytes += row_size * shape.sequences * (shape.depth - retention.first_needed(shape.depth));
}

}  // namespace

double Work::seconds(const DeviceLimits& limits) const {
  return std::max(bytes / limits.bytes,
                  byte_products / limits.byte_products + float_products / limits.float_products);
}

Work estimate_work(const Program& program, PassId pass, const Capacity& capacity, const StepShape& shape) {
  Work work;
  const std::vector<Node>& nodes = program.passes.at(pass).nodes;
  for (const Node& node : nodes) {
    const int rows_each = node.rows == RowSet::kAll || shape.all_outputs ? shape.tokens : 1;
    const double rows = 1.0 * shape.sequences * rows_each;
    if (const auto* matmul = std::get_if<op::MatMul>(&node.op)) {
      add_matrix(work, program.weights[matmul->matrix], 1, rows);
    } else if (const auto* by_head = std::get_if<op::HeadMatMul>(&node.op)) {
      add_matrix(work, program.weights[by_head->matrices], 1, rows);
    } else if (const auto* experts = std::get_if<op::Experts>(&node.op)) {
      const double share =
          nodes[node.inputs[1]].width / 2.0 / static_cast<double>(program.weights[experts->up].shape[2]);
      for (const WeightId id : {experts->gate, experts->up, experts->down}) {
        if (id != kAbsent) add_matrix(work, program.weights[id], 1 - std::pow(1 - share, rows), rows * share);
      }
    } else if (const auto* attention = std::get_if<op::Attention>(&node.op)) {
      add_attention(work, *attention, program.state, capacity, shape, rows_each);
    }
  }
  // A scan reads each value of its state once a step, and multiplies it three times a token.
  for (const BlockState& block : program.state.blocks) {
    work.bytes += 1.0 * sizeof(float) * block.floats * shape.sequences;
    work.float_products += 3.0 * block.floats * shape.sequences * shape.tokens;
  }
  return work;
}

}  // namespace suri
