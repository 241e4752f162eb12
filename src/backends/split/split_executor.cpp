#include "backends/split/split_executor.h"

#include <set>

namespace suri {
namespace {

struct SplitAdapter final : LoadedAdapter {
  std::vector<std::unique_ptr<LoadedAdapter>> parts;
};

class SplitExecutor final : public Executor {
 public:
  SplitExecutor(SplitProgram program, std::span<const std::shared_ptr<Backend>> backends,
                const Capacity& capacity, const WeightOptions& options)
      : program_(std::move(program)), executors_(backends.size()), exchange_(program_.exchange_floats) {
    const auto used = static_cast<float>(
        std::ranges::count_if(program_.parts, [](const Program& part) { return !part.passes.empty(); }));
    float done = 0;
    // The last first, since a GPU is the likelier to run out of memory.
    for (size_t device = backends.size(); device-- > 0;) {
      if (program_.parts[device].passes.empty()) continue;
      WeightOptions own = options;
      if (options.progress) own.progress = [&](float share) { options.progress((done + share) / used); };
      executors_[device] = backends[device]->load(program_.parts[device], capacity, own);
      ++done;
    }
  }

  void run(const Step& step, std::span<float> output) override {
    Step part = step;
    part.exchange = exchange_;
    for (const Leg& leg : program_.legs.at(step.pass)) {
      if (step.is_abandoned && step.is_abandoned()) return;
      if (leg.serves_only_outputs && step.outputs.empty()) continue;
      part.pass = leg.pass;
      part.ranges = ranges_for(leg.device, step.ranges);
      executors_[leg.device]->run(part, output);
    }
  }

  std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const override {
    auto adapter = std::make_unique<SplitAdapter>();
    for (size_t device = 0; device < executors_.size(); ++device)
      adapter->parts.push_back(
          executors_[device] ? executors_[device]->load_adapter(adapter_for(program_.parts[device], weights))
                             : nullptr);
    return adapter;
  }

  void set_profile(Profile* profile) override {
    on_each([&](Executor& executor) { executor.set_profile(profile); });
  }

  // Several devices have no one limit.
  std::optional<DeviceLimits> measure_limits() override {
    const auto is_used = [](const auto& executor) { return executor != nullptr; };
    if (std::ranges::count_if(executors_, is_used) != 1) return std::nullopt;
    return (*std::ranges::find_if(executors_, is_used))->measure_limits();
  }

  void copy_page(int group, PageId from, PageId to) override {
    on_each([&](Executor& executor) { executor.copy_page(group, from, to); });
  }

  void copy_slot(SlotId from, SlotId to) override {
    on_each([&](Executor& executor) { executor.copy_slot(from, to); });
  }

  void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) override {
    home(program_.homes.rows[state]).read_rows(state, page, first, rows);
  }
  void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) override {
    home(program_.homes.rows[state]).write_rows(state, page, first, rows);
  }
  void read_block(BlockId block, SlotId slot, std::span<float> values) override {
    home(program_.homes.blocks[block]).read_block(block, slot, values);
  }
  void write_block(BlockId block, SlotId slot, std::span<const float> values) override {
    home(program_.homes.blocks[block]).write_block(block, slot, values);
  }

 private:
  Executor& home(int device) const { return *executors_.at(device); }

  template <class Call>
  void on_each(Call call) const {
    for (const auto& executor : executors_) {
      if (executor) call(*executor);
    }
  }

  // With the device's own part of each adapter.
  std::span<const Range> ranges_for(int device, std::span<const Range> ranges) {
    adapters_.clear();
    for (const Range& range : ranges) {
      for (const auto& [adapter, scale] : range.adapters)
        adapters_.push_back({static_cast<const SplitAdapter*>(adapter)->parts[device].get(), scale});
    }
    if (adapters_.empty()) return ranges;
    ranges_.assign(ranges.begin(), ranges.end());
    std::span<const ScaledAdapter> rest = adapters_;
    for (Range& range : ranges_) {
      range.adapters = rest.first(range.adapters.size());
      rest = rest.subspan(range.adapters.size());
    }
    return ranges_;
  }

  SplitProgram program_;
  std::vector<std::unique_ptr<Executor>> executors_;
  std::vector<float> exchange_;
  std::vector<Range> ranges_;
  std::vector<ScaledAdapter> adapters_;
};

}  // namespace

AdapterWeights adapter_for(const Program& part, const AdapterWeights& whole) {
  std::set<WeightId> used;
  for (const auto& [id, pass] : part.passes) {
    for (const Node& node : pass.nodes) {
      used.insert(main_weight(node.op));
      if (const auto* experts = std::get_if<op::Experts>(&node.op))
        used.insert({experts->gate, experts->down});
    }
  }
  AdapterWeights own{.directions = whole.directions};
  const auto is_used = [&](const LowRankChange& change) { return used.contains(change.weight); };
  std::ranges::copy_if(whole.products, std::back_inserter(own.products), is_used);
  std::ranges::copy_if(whole.tables, std::back_inserter(own.tables), is_used);
  return own;
}

std::unique_ptr<Executor> load_split(SplitProgram program, std::span<const std::shared_ptr<Backend>> backends,
                                     const Capacity& capacity, const WeightOptions& options) {
  return std::make_unique<SplitExecutor>(std::move(program), backends, capacity, options);
}

}  // namespace suri
