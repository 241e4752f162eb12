#include "backends/cpu/lowering.h"

#include <fmt/format.h>

#include <climits>
#include <map>

#include "backends/cpu/adapting.h"
#include "backends/cpu/attention_stage.h"
#include "backends/cpu/channel_scan_stage.h"
#include "backends/cpu/convolution_stage.h"
#include "backends/cpu/experts_stage.h"
#include "backends/cpu/head_matmul_stage.h"
#include "backends/cpu/matmul_stage.h"
#include "backends/cpu/row_stage.h"
#include "backends/cpu/scan_stage.h"
#include "backends/cpu/tally_stage.h"
#include "graph/fusion.h"

namespace suri::cpu {
namespace {

class Lowering {
 public:
  Lowering(const Pass& pass, Schedule& schedule, StageContext& context)
      : nodes_(pass.nodes), schedule_(schedule), context_(context), readers_(count_readers(pass)) {
    for (const Node& node : nodes_) {
      schedule.buffers.push_back({sizeof(float) * node.width * context.capacity.tokens, INT_MAX, -1});
    }
    for (size_t id = 0; id < nodes_.size(); ++id) readers_[id] += nodes_[id].ends_layer != kAbsent;
  }

  // Lowers the node and those that fuse with it. Returns the next one.
  ValueId lower_from(ValueId id) {
    const Node& node = nodes_[id];
    if (std::holds_alternative<op::MatMul>(node.op)) return lower_matmuls(id);
    if (const auto* attention = std::get_if<op::Attention>(&node.op)) {
      begin_stage();
      add_stage("attention",
                make_attention_stage({*attention, node.rows, rows(node.inputs[0]), rows(id)}, context_));
    } else if (const auto* experts = std::get_if<op::Experts>(&node.op)) {
      const MatrixInput gate_input =
          matrix_input(node.inputs[0], experts->gate == kAbsent ? experts->up : experts->gate);
      const MatrixInput up_input = matrix_input(node.inputs[0], experts->up);
      begin_stage();
      add_stage("experts " + type_name(experts->up),
                make_experts_stage({*experts, node.rows, gate_input, up_input, rows(node.inputs[0]),
                                    rows(node.inputs[1]), rows(id)},
                                   context_));
    } else if (const auto* convolve = std::get_if<op::Convolve>(&node.op)) {
      begin_stage();
      add_stage("convolution", make_convolution_stage(*convolve, rows(node.inputs[0]), rows(id), context_));
    } else if (const auto* by_head = std::get_if<op::HeadMatMul>(&node.op)) {
      tally_input(by_head->matrices, node);
      begin_stage();
      add_stage("matmul by heads " + type_name(by_head->matrices),
                make_head_matmul_stage(*by_head, node.rows, rows(node.inputs[0]), rows(id), context_));
    } else if (!lower_scan<op::Mamba2Scan>(id) && !lower_scan<op::DeltaNet>(id) &&
               !lower_scan<op::MambaScan>(id) && !lower_scan<op::Wkv>(id)) {
      lower_row_op(id);
    }
    return id + 1;
  }

  // In place, with the row-wise ops that start the next layer.
  void add_directions(ValueId id) {
    const Node& node = nodes_[id];
    if (node.ends_layer == kAbsent) return;
    row_stage(node.rows).add(
        [&node, stream = rows(id)](const Frame& frame, int row, std::byte* /*workspace*/) {
          if (frame.adapters.empty()) return;
          adapt_stream(frame, frame.step.token_of(node.rows, row), node.ends_layer,
                       {stream.at(frame, row), static_cast<size_t>(stream.width)});
        });
    context_.use(id);
  }

 private:
  Rows rows(ValueId id) const { return {id, nodes_[id].width}; }

  std::vector<Rows> inputs_of(ValueId id) const {
    std::vector<Rows> inputs;
    for (const ValueId input : nodes_[id].inputs) inputs.push_back(rows(input));
    return inputs;
  }

  template <class Kind>
  const Kind* op_at(ValueId id) const {
    return id < std::ssize(nodes_) ? std::get_if<Kind>(&nodes_[id].op) : nullptr;
  }

  void begin_stage() {
    context_.begin_stage();
    open_row_stage_ = nullptr;
  }

  void add_stage(std::string name, std::unique_ptr<Stage> stage) {
    stage->name = std::move(name);
    schedule_.stages.push_back(std::move(stage));
  }

  std::string type_name(WeightId id) const {
    return std::string(type_info(context_.program.weights[id].type).name);
  }

  RowStage& row_stage(RowSet set) {
    if (open_row_stage_ == nullptr || open_row_stage_->rows() != set) {
      begin_stage();
      auto stage = std::make_unique<RowStage>(set);
      open_row_stage_ = stage.get();
      add_stage("norms, rope and other row-wise ops", std::move(stage));
    }
    return *open_row_stage_;
  }

  template <class Scan>
  bool lower_scan(ValueId id) {
    if (op_at<Scan>(id) == nullptr) return false;
    begin_stage();
    add_stage("scan", make_scan_stage(*op_at<Scan>(id), inputs_of(id), rows(id), context_));
    return true;
  }

  void lower_row_op(ValueId id) {
    RowStage& stage = row_stage(nodes_[id].rows);
    for (const ValueId input : nodes_[id].inputs) context_.use(input);
    context_.use(id);
    stage.add(make_row_task(nodes_[id], inputs_of(id), rows(id), context_));
  }

  void tally_input(WeightId matrix, const Node& node) {
    if (context_.tallies == nullptr) return;
    begin_stage();
    add_stage("tallies", make_tally_stage(matrix, node.rows, rows(node.inputs[0]), context_));
  }

  // Quantizes a value once for each form, right behind the op that made it if that is row-wise.
  MatrixInput matrix_input(ValueId value, WeightId matrix, bool fine = false) {
    MatrixInput input{context_.weights.matrix(matrix).kernel.input, value, nodes_[value].width};
    if (input.form == InputForm::kFloats) return input;
    input.parts = fine ? 2 : 1;
    if (const auto found = quantized_.find({value, input.form, fine}); found != quantized_.end())
      return found->second;
    const RowSet set = nodes_[value].rows;
    RowStage& stage = row_stage(set);
    input.buffer = context_.add_buffer(input.bytes(context_.capacity.tokens));
    context_.use(value);
    if (fine) context_.need_workspace(sizeof(float) * input.width);
    stage.add([input, set, source = rows(value)](const Frame& frame, int row, std::byte* workspace) {
      input.quantize(frame, source.at(frame, row), row, frame.step.row_count(set),
                     reinterpret_cast<float*>(workspace));
    });
    return quantized_[{value, input.form, fine}] = input;
  }

  // Consecutive products of one input run together, with a gate or a residual that follows them.
  ValueId lower_matmuls(ValueId first) {
    std::vector<Projection> projections;
    ValueId next = first;
    for (; op_at<op::MatMul>(next) != nullptr && nodes_[next].inputs == nodes_[first].inputs; ++next) {
      const auto& matmul = std::get<op::MatMul>(nodes_[next].op);
      tally_input(matmul.matrix, nodes_[next]);
      projections.push_back(
          {.linear = {matmul, matrix_input(nodes_[next].inputs[0], matmul.matrix, matmul.fine_input)},
           .out = rows(next)});
    }
    if (fuse_gate(projections, next) || fuse_residual(projections, next))
      projections.back().out = rows(next++);
    const Projection& last = projections.back();
    const std::string name = fmt::format(
        "{} {} from {} to {}{}", last.gate ? "gated matmul" : "matmul", type_name(last.linear.op.matrix),
        last.linear.input.width, projections.front().out.width, projections.size() > 1 ? " and more" : "");
    begin_stage();
    add_stage(name, make_matmul_stage(std::move(projections), nodes_[first].rows,
                                      rows(nodes_[first].inputs[0]), context_));
    return next;
  }

  bool fuse_gate(std::vector<Projection>& projections, ValueId id) const {
    if (projections.size() < 2 || !gates_the_two_before(nodes_, readers_, id)) return false;
    const Linear up = projections.back().linear;
    projections.pop_back();
    projections.back() = {
        .linear = up, .gate = projections.back().linear, .function = op_at<op::Activate>(id)->function};
    return true;
  }

  bool fuse_residual(std::vector<Projection>& projections, ValueId id) const {
    const ValueId residual = added_to_the_one_before(nodes_, readers_, id);
    if (residual == kAbsent || projections.size() != 1) return false;
    projections.back().residual = rows(residual);
    return true;
  }

  const std::vector<Node>& nodes_;
  Schedule& schedule_;
  StageContext& context_;
  std::vector<int> readers_;
  std::map<std::tuple<ValueId, InputForm, bool>, MatrixInput> quantized_;
  RowStage* open_row_stage_ = nullptr;
};

}  // namespace

Schedule lower(const Pass& pass, const Program& program, const Weights& weights, const Capacity& capacity,
               int threads, InputTallies* tallies) {
  Schedule schedule;
  StageContext context(program, weights, capacity, threads, schedule);
  context.tallies = tallies;
  Lowering lowering(pass, schedule, context);
  for (ValueId id = 0; id < std::ssize(pass.nodes);) {
    id = lowering.lower_from(id);
    lowering.add_directions(id - 1);
  }
  for (Lifetime& buffer : schedule.buffers) {
    if (buffer.last < 0) buffer = {};  // fused away
  }
  if (pass.output != kAbsent) schedule.buffers[pass.output] = {};
  return schedule;
}

}  // namespace suri::cpu
