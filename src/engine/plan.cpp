#include "engine/plan.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/machine.h"
#include "base/range.h"
#include "base/thread_pool.h"
#include "engine/largest_passing.h"
#include "vision/vision.h"

namespace suri {
namespace {

constexpr size_t kDefaultSnapshotBytes = size_t{2} << 30;
constexpr int kMaxSnapshots = 4096;
constexpr int kMaxDraftSlots = 4;  // among more streams than that, drafts seldom pay

// Weights are left in the file, or off a GPU, rather than give the context less than this.
constexpr int kUsefulContext = 4096;

class Planner {
 public:
  Planner(const Model& model, const Backend& backend, const ContextOptions& options)
      : model_(model), state_(model.program.state), backend_(backend), options_(options) {}

  ContextPlan plan(int size) const {
    ContextPlan plan{.weights = options_.weights, .size = size, .parallel = options_.parallel};
    Capacity& capacity = plan.capacity;
    const bool may_outgrow = options_.is_for_own_loop && !model_.bidirectional && !model_.absolute_positions;
    capacity.context = may_outgrow ? size : std::min(size, model_.trained_context);
    const int unsplit = options_.vision ? unsplit_tokens(*options_.vision) : 1;
    plan.step_tokens = std::min(std::max(std::min(options_.step_tokens, kMaxStepTokens), unsplit), size);
    capacity.tokens = model_.bidirectional ? std::max(plan.step_tokens, capacity.context) : plan.step_tokens;
    capacity.key_type = options_.key_type;
    capacity.value_type = options_.value_type;
    const bool drafts = !options_.is_for_own_loop && options_.speculation.has_source() && model_.generates();
    const int drafted = drafts ? std::min(options_.speculation.limits.most, kMaxDraftTokens) : 0;
    if (drafts && !state_.blocks.empty()) plan.draft_slots = std::min(plan.parallel, kMaxDraftSlots);
    size_pools(plan);
    const MemoryPlan without_snapshots = backend_.plan(model_.program, capacity, options_.weights);
    plan.weight_bytes = without_snapshots.weights;
    plan.streamed_bytes = without_snapshots.streamed;
    plan.cache_bytes = without_snapshots.cache;
    plan.scratch_bytes =
        without_snapshots.scratch + sizeof(float) * model_.vocabulary * (plan.parallel + drafted);

    plan.page_bytes = without_snapshots.page_bytes;
    plan.sent_per_token = without_snapshots.sent_per_token;
    plan.slot_bytes = without_snapshots.slot_bytes;
    count_snapshots(plan);
    size_pools(plan);
    plan.snapshot_bytes = plan.slot_bytes * capacity.slots;
    for (size_t group = 0; group < capacity.pages.size(); ++group) {
      plan.snapshot_bytes += plan.page_bytes[group] * capacity.pages[group];
    }
    plan.snapshot_bytes -= plan.cache_bytes;
    if (!without_snapshots.gpus.empty())
      plan.gpus = backend_.plan(model_.program, capacity, options_.weights).gpus;
    add_other_programs(plan);
    return plan;
  }

 private:
  void add_other_programs(ContextPlan& plan) const {
    const auto add_to_gpus = [&](const std::vector<GpuShare>& shares) {
      for (size_t gpu = 0; gpu < shares.size(); ++gpu) plan.gpus[gpu].others += shares[gpu].total();
    };
    if (options_.vision) {
      const MemoryPlan vision = plan_vision(*options_.vision, backend_);
      plan.vision_bytes = vision.total();
      add_to_gpus(vision.gpus);
    }
    if (const auto& model = options_.speculation.draft_model) {
      const ContextPlan draft =
          Planner(*model, backend_, draft_context_options(options_, plan.size)).plan(plan.size);
      plan.draft_bytes = draft.total_bytes();
      add_to_gpus(draft.gpus);
    }
  }

  void size_pools(ContextPlan& plan) const {
    Capacity& capacity = plan.capacity;
    capacity.slots = state_.blocks.empty() ? 0 : plan.parallel + plan.snapshots + plan.draft_slots;
    capacity.pages.clear();
    for (const auto& [retention] : state_.groups) {
      int64_t pages = divide_up(plan.size, kPageRows) + (options_.is_for_own_loop ? 2 * plan.parallel : 0);
      if (retention.kind == Retention::Kind::kStep) {
        pages = divide_up(capacity.tokens, kPageRows) + kEncoderTexts;
      } else if (retention.forgets()) {
        const int64_t holders = plan.parallel + plan.snapshots;
        const int64_t in_a_step = plan.parallel + divide_up(plan.step_tokens, kPageRows);
        pages = std::min(pages + holders, holders * window_pages(retention) + in_a_step);
      }
      capacity.pages.push_back(static_cast<int>(pages));
    }
  }

  // Spaced so that windows keep at most a quarter of what keeping all rows would take.
  void count_snapshots(ContextPlan& plan) const {
    size_t bytes = plan.slot_bytes;
    int spacing = 1024;
    for (size_t group = 0; group < state_.groups.size(); ++group) {
      const Retention& retention = state_.groups[group].retention;
      if (!retention.forgets()) continue;
      bytes += plan.page_bytes[group] * std::min(window_pages(retention), divide_up(plan.size, kPageRows));
      spacing = std::max(spacing, 4 * retention.size);
    }
    if (bytes == 0) return;
    const int for_intervals = std::clamp(plan.size / spacing, 4, 32);
    const size_t wanted = options_.snapshot_bytes ? kMaxSnapshots : for_intervals + 4 * (plan.parallel - 1);
    const size_t affordable = options_.snapshot_bytes.value_or(kDefaultSnapshotBytes) / bytes;
    // Moving the rows of a window needs the room of one.
    const size_t least = options_.snapshot_bytes ? plan.slot_bytes == 0 : 2;
    plan.snapshots = static_cast<int>(std::max(std::min(wanted, affordable), least));
    plan.snapshot_interval =
        std::max(plan.capacity.context / (std::max(plan.snapshots, 1) + 1), 2 * kPageRows);
  }

  const Model& model_;
  const StateLayout& state_;
  const Backend& backend_;
  const ContextOptions& options_;
};

// A GPU takes all of its cache at once, where the CPU takes pages as they are used. If that memory is the
// machine's own, a size that nobody asked for must leave most of it.
bool crowds_the_machine(const ContextPlan& plan) {
  return plan.size > kUsefulContext && std::ranges::any_of(plan.gpus, [](const GpuShare& gpu) {
           return gpu.shares_memory && gpu.weights + 4 * gpu.cache > gpu.room;
         });
}

void check_ranks(const Model& model, const ContextPlan& plan) {
  for (const GpuShare& rank : plan.gpus) {
    if (rank.total() <= rank.room) continue;
    throw LimitError(
        "{}: {} needs {} MiB with a context of {} tokens, but {} MiB of its memory are available", model.path,
        rank.name, divide_up(rank.total(), 1 << 20), plan.size, rank.room >> 20);
  }
}

// For weights that outgrow the memory: those that do not fit beside a useful context stay in the file.
ContextPlan plan_streaming(const Model& model, const Backend& backend, ContextOptions options,
                           uint64_t memory) {
  const bool cuts_context = options.size == 0 && model.trained_context > kUsefulContext;
  if (options.size == 0) options.size = std::min(model.trained_context, kUsefulContext);
  options.weights.resident_bytes = 0;
  ContextPlan plan = plan_context(model, backend, options, memory);
  uint64_t spare = memory - plan.host_bytes();
  if (!options.ranks.memory.empty()) {  // the one limit holds on each
    for (const GpuShare& rank : plan.gpus) spare = std::min<uint64_t>(spare, rank.room - rank.total());
  }
  // The rest is left to the system's cache of the file.
  options.weights.resident_bytes = spare / 4 * 3;
  plan = Planner(model, backend, options).plan(options.size);
  plan.cut_to_fit = cuts_context;
  return plan;
}

void check_context_options(const Model& model, const ContextOptions& options) {
  if (options.weights.resident_bytes != SIZE_MAX && (!options.weights.use_file || options.weights.lock)) {
    throw ArgumentError("weights cannot be both left in the file and all read at the start");
  }
  check_range("the context size", options.size, 0, 1 << 28);
  check_range("the batch size", options.step_tokens, 1, 1 << 28);
  check_range("the count of parallel sequences", options.parallel, 1, kMaxParallel);
  check_draft_limits(options.speculation.limits);
  if (options.speculation.draft_model && (model.decoder_start || !model.generates()))
    throw UnsupportedError("{}: only a decoder that generates text can have a draft model", model.path);
}

}  // namespace

int unsplit_tokens(const Vision& vision) { return vision.is_bidirectional() ? vision.most_tile_tokens() : 1; }

MemoryPlan plan_vision(const Vision& vision, const Backend& backend) {
  return backend.plan(vision.program(), vision.capacity(), {});
}

ContextOptions draft_context_options(const ContextOptions& target, int size) {
  return {.size = size,
          .step_tokens = target.step_tokens,
          .parallel = target.parallel,
          .threads = target.threads,
          .backend = target.backend,
          .key_type = target.speculation.key_type,
          .value_type = target.speculation.value_type,
          .weights = {.use_file = target.weights.use_file, .lock = target.weights.lock},
          .is_for_own_loop = true};
}

int thread_count(const ContextOptions& options) {
  return options.threads > 0 ? options.threads : default_thread_count();
}

std::unique_ptr<Backend> make_backend(const ContextOptions& options) {
  check_range("the thread count", thread_count(options), 1, kMaxThreads);
  if (options.backend == "cpu") return make_cpu_backend({.threads = thread_count(options)});
  if (options.backend == "reference") return make_reference_backend();
  throw ArgumentError("unknown back end {}; use cpu or reference", quote(options.backend));
}

bool ContextPlan::fits_gpus() const {
  return std::ranges::all_of(gpus, [](const GpuShare& gpu) { return gpu.total() <= gpu.room; });
}

size_t ContextPlan::host_bytes() const { return bytes_on_host(total_bytes(), gpus); }

ContextPlan plan_useful_context(const Model& model, const Backend& backend, const ContextOptions& options) {
  check_context_options(model, options);
  return Planner(model, backend, options)
      .plan(options.size > 0 ? options.size : std::min(model.trained_context, kUsefulContext));
}

ContextPlan plan_context(const Model& model, const Backend& backend, const ContextOptions& options,
                         uint64_t memory) {
  check_context_options(model, options);
  const Planner planner(model, backend, options);
  const bool has_ranks = !options.ranks.memory.empty();
  const bool may_stream =
      options.weights.use_file && !options.weights.lock && options.weights.resident_bytes == SIZE_MAX;
  if (has_ranks && memory != UINT64_MAX) {
    memory = std::min(memory, options.ranks.memory[0]);  // other ranks may share its machine
    const ContextPlan least = planner.plan(options.size > 0 ? options.size : kPageRows);
    const auto is_outweighed = [](const GpuShare& rank) {
      return rank.total() > rank.room && rank.weights > rank.room / 2;
    };
    if (may_stream && std::ranges::any_of(least.gpus, is_outweighed))
      return plan_streaming(model, backend, options, memory);
    check_ranks(model, least);
  }
  ContextPlan wanted = planner.plan(options.size > 0 ? options.size : model.trained_context);
  // A size that was asked for has decided what the GPUs hold.
  const bool ignores_rooms = memory == UINT64_MAX && has_ranks;  // for a forecast
  const auto fits = [&](const ContextPlan& plan) {
    return plan.host_bytes() <= memory &&
           (options.size > 0 || ignores_rooms || (plan.fits_gpus() && !crowds_the_machine(plan)));
  };
  if (fits(wanted)) return wanted;

  const int fitting = largest_passing(divide_up(wanted.size, kPageRows) - 1,
                                      [&](int pages) { return fits(planner.plan(pages * kPageRows)); });
  constexpr size_t kMiB = 1 << 20;
  if (may_stream && fitting * kPageRows < std::min(wanted.size, kUsefulContext) &&
      wanted.weight_bytes > memory / 2)
    return plan_streaming(model, backend, options, memory);
  if (fitting == 0) {
    throw LimitError(
        "{}: the model needs {} MiB with the smallest context, but {} MiB of memory are available",
        model.path, divide_up(planner.plan(std::min(wanted.size, kPageRows)).host_bytes(), kMiB),
        memory / kMiB);
  }
  if (options.size > 0) {
    throw LimitError(
        "{}: a context of {} tokens needs {} MiB, but {} MiB of memory are available; {} tokens would fit",
        model.path, options.size, divide_up(wanted.host_bytes(), kMiB), memory / kMiB, fitting * kPageRows);
  }
  ContextPlan plan = planner.plan(fitting * kPageRows);
  plan.cut_to_fit = true;
  return plan;
}

Forecast forecast_context(const Model& model, const Backend& backend, const ContextOptions& options,
                          uint64_t memory) {
  try {
    return {plan_context(model, backend, options, memory)};
  } catch (const LimitError&) {
    return {plan_context(model, backend, options, UINT64_MAX), std::current_exception()};
  }
}

}  // namespace suri
