#include "backends/reference/reference_backend.h"

#include <algorithm>

#include "backends/reference/reference_adapter.h"
#include "backends/reference/reference_ops.h"
#include "base/error.h"

namespace suri {
namespace reference {
namespace {

class Interpreter final : public Executor {
 public:
  Interpreter(const Program& program, const Capacity& capacity)
      : program_(program), state_(program.state, capacity) {}

  void run(const Step& step, std::span<float> output) override {
    const Pass& pass = program_.passes.at(step.pass);
    std::vector<std::vector<Floats>> values;  // [node][token]; empty for the tokens that a node skips
    for (const Node& node : pass.nodes) {
      std::vector<Floats> result(step.size());
      for (int row = 0; row < step.row_count(node.rows); ++row) {
        const int token = step.token_of(node.rows, row);
        std::vector<Floats> inputs(node.inputs.size());
        for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = values[node.inputs[i]][token];
        result[token] = evaluate(node.op, {program_, step, state_, token, inputs});
        adapt_stream(step.range_of(token), node.ends_layer, result[token]);
      }
      values.push_back(std::move(result));
    }
    if (pass.output == kAbsent) return;
    auto target = output.begin();
    for (const int token : step.outputs) {
      target = std::copy(values[pass.output][token].begin(), values[pass.output][token].end(), target);
    }
  }

  std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const override {
    return std::make_unique<Adapter>(std::move(weights));
  }

  void set_profile(Profile* profile) override {
    if (profile != nullptr) throw UnsupportedError("the reference back end cannot be profiled");
  }

  void copy_page(int group, PageId from, PageId to) override { state_.copy_page(group, from, to); }

  void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) override {
    std::copy_n(state_.rows(state, page, first).begin(), rows.size(), rows.begin());
  }

  void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) override {
    std::copy(rows.begin(), rows.end(), state_.rows(state, page, first).begin());
  }

  void copy_slot(SlotId from, SlotId to) override { state_.copy_slot(from, to); }

  void read_block(BlockId block, SlotId slot, std::span<float> values) override {
    std::copy_n(state_.block(block, slot).begin(), values.size(), values.begin());
  }

  void write_block(BlockId block, SlotId slot, std::span<const float> values) override {
    std::copy(values.begin(), values.end(), state_.block(block, slot).begin());
  }

 private:
  const Program& program_;
  State state_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }

  // Weights stay in their files.
  MemoryPlan plan(const Program& program, const Capacity& capacity,
                  const WeightOptions& /*options*/) const override {
    MemoryPlan plan{.page_bytes = std::vector<size_t>(program.state.groups.size())};
    for (const RowState& rows : program.state.rows) {
      const size_t bytes = kPageRows * stored_row_bytes(rows, capacity.key_type, capacity.value_type);
      plan.page_bytes[rows.group] += bytes;
      plan.cache += bytes * capacity.pages[rows.group];
    }
    for (const BlockState& block : program.state.blocks) plan.slot_bytes += sizeof(float) * block.floats;
    plan.cache += plan.slot_bytes * capacity.slots;
    for (const auto& [id, pass] : program.passes) {
      size_t bytes = 0;
      for (const Node& node : pass.nodes) bytes += sizeof(float) * node.width * capacity.tokens;
      plan.scratch = std::max(plan.scratch, bytes);
    }
    return plan;
  }

  std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                 const WeightOptions& /*options*/) const override {
    return std::make_unique<Interpreter>(program, capacity);
  }
};

}  // namespace
}  // namespace reference

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<reference::ReferenceBackend>(); }

}  // namespace suri
