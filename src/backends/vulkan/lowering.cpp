#include "backends/vulkan/lowering.h"

#include <utility>

#include "backends/vulkan/products.h"
#include "graph/fusion.h"

namespace suri::vulkan {
namespace {

bool is_multiplied_by(const Program& program, WeightId weight) {
  const auto multiplies = [&](const Node& node) {
    return is_any_of<op::MatMul>(node.op) && std::get<op::MatMul>(node.op).matrix == weight;
  };
  return std::ranges::any_of(
      program.passes, [&](const auto& entry) { return std::ranges::any_of(entry.second.nodes, multiplies); });
}

class PassLowering {
 public:
  PassLowering(const Pass& pass, Resources& resources, bool is_adapted)
      : builder_(pass, resources, is_adapted),
        products_(builder_),
        nodes_(pass.nodes),
        readers_(count_readers(pass)) {
    if (pass.output != kAbsent)
      builder_.schedule.taken.push_back({pass.output, pass.output_width(), nodes_[pass.output].rows});
  }

  Schedule run() {
    for (ValueId id = 0; id < std::ssize(nodes_); ++id) {
      id = lower_from(id);
      if (!is_steered(id)) continue;
      const uint slot = builder_.resources.slots.add(AdapterSlots::Use::kDirection, nodes_[id].ends_layer);
      builder_.add_task({.kind = kSteerTask, .counts = {slot}}, id);
    }
    return builder_.finish();
  }

 private:
  bool is_steered(ValueId id) const { return builder_.is_adapted && nodes_[id].ends_layer != kAbsent; }

  // Lowers the node and those that fuse with it. Returns the last of them.
  ValueId lower_from(ValueId id) {
    const Node& node = nodes_[id];
    if (is_any_of<op::MatMul>(node.op)) return lower_matmuls(id);
    if (is_any_of<op::Embed, op::Hidden, op::Injected, op::Receive>(node.op)) {
      lower_given(id);
    } else if (const auto* send = std::get_if<op::Send>(&node.op)) {
      builder_.schedule.taken.push_back(
          {node.inputs[0], nodes_[node.inputs[0]].width, node.rows, send->first});
    } else if (const auto* by_head = std::get_if<op::HeadMatMul>(&node.op)) {
      const uint heads = builder_.resources.constants.matrix(by_head->matrices).parts;
      const Product product{.linear = {by_head->matrices},
                            .x = node.inputs[0],
                            .y = id,
                            .parts = kPartByHead,
                            .fan = heads,
                            .x_fan = heads};
      products_.add({&product, 1}, "matmul by heads");
    } else if (is_any_of<op::Experts>(node.op)) {
      products_.add_experts(id);
    } else if (is_any_of<op::Attention>(node.op)) {
      lower_attention(builder_, id);
    } else if (is_any_of<op::Convolve>(node.op)) {
      lower_convolution(builder_, id);
    } else if (is_any_of<op::Mamba2Scan, op::DeltaNet, op::MambaScan, op::Wkv>(node.op)) {
      lower_scan(builder_, id);
    } else {
      // Or capped logits would take four times their room.
      if (is_any_of<op::Scale, op::Activate>(node.op) && readers_[node.inputs[0]] == 1)
        builder_.put_in_place_of(id, node.inputs[0]);
      lower_row_op(builder_, id);
    }
    return id;
  }

  // A table that is only looked up stays in its file, and the host sends the rows.
  void lower_given(ValueId id) {
    Resources& resources = builder_.resources;
    const auto* embed = std::get_if<op::Embed>(&nodes_[id].op);
    const bool is_on_device = embed != nullptr && (!resources.leaves_tables_in_file ||
                                                   is_multiplied_by(resources.program, embed->table));
    const Matrix table =
        is_on_device ? resources.constants.matrix(embed->table) : Matrix{BlockLayout(TensorType::kF32)};
    const auto given = static_cast<uint>(builder_.schedule.given.size());
    builder_.schedule.given.push_back({&nodes_[id], is_on_device});
    const uint width = nodes_[id].width;
    builder_.begin_stage("embeddings");
    builder_.launch({id}, [=](Recorder& recorder) {
      const EmbedArguments arguments{
          table.pieces, table.codebook, {recorder.place(id), width}, table.piece_shift, given};
      const uint units = divide_up(width, table.layout.is_float() ? 8 : 32);
      recorder.dispatch({"embed", table.layout.constants()}, arguments,
                        {divide_up(units, kGroupSize), recorder.rows(id), 1});
    });
    if (embed != nullptr && builder_.is_adapted) products_.adapt_lookup(embed->table, id, given);
  }

  // Consecutive products of one input run together, with a gate or a residual that follows them.
  ValueId lower_matmuls(ValueId first) {
    std::vector<Product> products;
    ValueId next = first;
    for (; next < std::ssize(nodes_) && is_any_of<op::MatMul>(nodes_[next].op) &&
           nodes_[next].inputs == nodes_[first].inputs;
         ++next) {
      if (next > first && is_steered(next - 1)) break;
      products.push_back({std::get<op::MatMul>(nodes_[next].op), nodes_[next].inputs[0], next});
    }
    if (products.size() > 1 && gates_the_two_before(nodes_, readers_, next) &&
        products_.can_fuse(products.end()[-2].linear, products.back().linear)) {
      const op::MatMul up = products.back().linear;
      products.pop_back();
      Product& fused = products.back();
      fused.gate = std::exchange(fused.linear, up);
      fused.function = std::get<op::Activate>(nodes_[next].op).function;
      fused.y = next++;
    } else if (const ValueId residual = added_to_the_one_before(nodes_, readers_, next);
               residual != kAbsent && products.size() == 1 && !builder_.is_adapted) {
      products[0].residual = residual;
      products[0].y = next++;
    }
    products_.add(products, products.back().gate ? "gated matmul" : "matmul");
    return next - 1;
  }

  ScheduleBuilder builder_;
  ProductLowering products_;
  const std::vector<Node>& nodes_;
  std::vector<int> readers_;
};

}  // namespace

Schedule lower(const Pass& pass, Resources& resources, bool is_adapted) {
  return PassLowering(pass, resources, is_adapted).run();
}

}  // namespace suri::vulkan
