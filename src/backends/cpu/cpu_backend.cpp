#include "backends/cpu/cpu_backend.h"

#include <chrono>
#include <map>
#include <optional>

#include "backends/cpu/instruction_set.h"
#include "backends/cpu/limits.h"
#include "backends/cpu/lowering.h"
#include "backends/cpu/packed_adapter.h"

namespace suri {
namespace cpu {
namespace {

// Constructing lays everything out and allocates nothing large; `load` makes it ready to run.
class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Program& program, const Capacity& capacity, const WeightOptions& options,
              const KernelTable& kernels, int threads)
      : program_(program),
        kernels_(kernels),
        thread_count_(threads),
        weights_(program, kernels, options, threads),
        pages_(program.state, capacity),
        slots_(program.state, capacity),
        token_adapters_(capacity.tokens) {
    for (const auto& [id, pass] : program.passes) {
      CompiledPass& compiled = passes_[id];
      compiled.schedule =
          lower(pass, program, weights_, capacity, threads, options.tally_inputs ? &tallies_ : nullptr);
      compiled.scratch = plan_scratch(compiled.schedule.buffers);
      compiled.output = pass.output;
      buffer_bytes_ = std::max(buffer_bytes_, compiled.scratch.bytes);
      workspace_bytes_ = std::max(workspace_bytes_, compiled.schedule.workspace_bytes);
      adapter_slots_ = std::max(adapter_slots_, compiled.schedule.adapter_slots);
    }
  }

  MemoryPlan plan() const {
    return {.weights = weights_.bytes(),
            .streamed = weights_.streamed_bytes(),
            .cache = pages_.bytes() + slots_.bytes(),
            .scratch = buffer_bytes_ + thread_count_ * workspace_bytes_,
            .page_bytes = pages_.page_bytes(),
            .slot_bytes = slots_.slot_bytes()};
  }

  void load(std::shared_ptr<ThreadPool> threads) {
    threads_ = std::move(threads);
    pages_.reserve();
    slots_.reserve();
    scratch_ = MemoryRegion(plan().scratch, "scratch");
    for (auto& [id, pass] : passes_) {
      for (const size_t offset : pass.scratch.offsets) pass.buffers.push_back(scratch_.data() + offset);
    }
    weights_.load(*threads_);
  }

  void run(const Step& step, std::span<float> output) override {
    CompiledPass& pass = passes_.at(step.pass);
    if (pass.output != kAbsent) pass.buffers[pass.output] = reinterpret_cast<std::byte*>(output.data());
    const Frame frame{step,
                      kernels_,
                      weights_,
                      pages_,
                      slots_,
                      *threads_,
                      pass.buffers,
                      scratch_.data() + buffer_bytes_,
                      workspace_bytes_,
                      adapters_by_token(step)};
    for (const auto& stage : pass.schedule.stages) {
      if (step.is_abandoned && step.is_abandoned()) return;
      if (profile_ == nullptr) {
        stage->run(frame);
        continue;
      }
      const auto start = std::chrono::steady_clock::now();
      stage->run(frame);
      (*profile_)[stage->name] +=
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
  }

  std::unique_ptr<LoadedAdapter> load_adapter(AdapterWeights weights) const override {
    return std::make_unique<PackedAdapter>(std::move(weights), program_, kernels_, adapter_slots_);
  }

  void set_profile(Profile* profile) override { profile_ = profile; }

  std::optional<DeviceLimits> measure_limits() override {
    return cpu::measure_limits(kernels_, *threads_, weights_.memory());
  }

  const InputTallies* input_tallies() const override { return tallies_.empty() ? nullptr : &tallies_; }

  void copy_page(int group, PageId from, PageId to) override { pages_.copy_page(group, from, to); }

  void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) override {
    pages_.read_rows(state, page, first, rows);
  }

  void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) override {
    pages_.write_rows(state, page, first, rows);
  }

  void copy_slot(SlotId from, SlotId to) override { slots_.copy_slot(from, to); }

  void read_block(BlockId block, SlotId slot, std::span<float> values) override {
    std::copy_n(slots_.block(block, slot), values.size(), values.begin());
  }

  void write_block(BlockId block, SlotId slot, std::span<const float> values) override {
    std::copy(values.begin(), values.end(), slots_.block(block, slot));
  }

 private:
  struct CompiledPass {
    Schedule schedule;
    ScratchPlan scratch;
    std::vector<std::byte*> buffers;
    ValueId output = kAbsent;
  };

  std::span<const std::span<const ScaledAdapter>> adapters_by_token(const Step& step) {
    if (std::ranges::all_of(step.ranges, [](const Range& range) { return range.adapters.empty(); }))
      return {};
    std::span<const ScaledAdapter> adapters;
    for (const Range& range : step.ranges) {
      if (!std::ranges::equal(range.adapters, adapters)) adapters = range.adapters;
      std::fill_n(token_adapters_.begin() + range.first, range.count, adapters);
    }
    return token_adapters_;
  }

  const Program& program_;
  const KernelTable& kernels_;
  int thread_count_;
  Weights weights_;
  PageStore pages_;
  SlotStore slots_;
  std::vector<std::span<const ScaledAdapter>> token_adapters_;
  int adapter_slots_ = 0;
  InputTallies tallies_;
  std::map<PassId, CompiledPass> passes_;
  Profile* profile_ = nullptr;
  size_t buffer_bytes_ = 0;
  size_t workspace_bytes_ = 0;
  MemoryRegion scratch_;  // the buffers, then each thread's workspace
  std::shared_ptr<ThreadPool> threads_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : set_(choose_instruction_set(options.instruction_set)), threads_(options.threads) {}

  std::string name() const override { return "cpu (" + std::string(set_.name) + ")"; }

  MemoryPlan plan(const Program& program, const Capacity& capacity,
                  const WeightOptions& options) const override {
    return CpuExecutor(program, capacity, options, set_.kernels, threads_).plan();
  }

  std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                 const WeightOptions& options) const override {
    auto executor = std::make_unique<CpuExecutor>(program, capacity, options, set_.kernels, threads_);
    if (!pool_) pool_ = std::make_shared<ThreadPool>(threads_);
    executor->load(pool_);
    return executor;
  }

 private:
  const InstructionSet& set_;
  int threads_;
  mutable std::shared_ptr<ThreadPool> pool_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_unique<cpu::CpuBackend>(options);
}

}  // namespace suri
