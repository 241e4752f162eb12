#include "backends/split/split_backend.h"

#include <fmt/ranges.h>

#include "backends/split/split_executor.h"
#include "base/error.h"
#include "base/log.h"

namespace suri {
namespace {

class SplitBackend final : public Backend {
 public:
  explicit SplitBackend(SplitOptions options) : options_(std::move(options)) {}

  std::string name() const override {
    if (!options_.name.empty()) return options_.name;
    const Placement& placement = options_.placement;
    std::vector<std::string> names;
    for (int device = static_cast<int>(options_.backends.size()) - 1; device >= 0; --device) {
      const auto holds = [&](const auto& entry) { return entry.second == device; };
      if (layers_on(device) > 0 || std::ranges::any_of(placement.weights, holds))
        names.insert(names.begin(), options_.backends[device]->name());
    }
    return fmt::format("{}", fmt::join(names, " + "));
  }

  MemoryPlan plan(const Program& program, const Capacity& capacity,
                  const WeightOptions& options) const override {
    const SplitProgram split = split_of(program, capacity);
    MemoryPlan whole{.scratch = sizeof(float) * split.exchange_floats,
                     .page_bytes = std::vector<size_t>(program.state.groups.size()),
                     .gpus = options_.gpus};
    for (int device = 0; device < std::ssize(split.parts); ++device) {
      if (split.parts[device].passes.empty()) continue;
      const MemoryPlan part = options_.backends[device]->plan(split.parts[device], capacity, options);
      whole.weights += part.weights;
      whole.streamed += part.streamed;
      whole.cache += part.cache;
      whole.scratch += part.scratch;
      whole.slot_bytes += part.slot_bytes;
      for (size_t group = 0; group < part.page_bytes.size(); ++group)
        whole.page_bytes[group] += part.page_bytes[group];
      if (device == 0) continue;
      GpuShare& gpu = whole.gpus[device - 1];
      gpu.layers = layers_on(device);
      gpu.weights = part.weights;
      gpu.cache = part.cache;
      gpu.scratch = part.scratch;
    }
    for (const Leg& leg : split.legs.empty() ? std::vector<Leg>() : split.legs.begin()->second) {
      for (const op::Receive& value : leg.carried) whole.sent_per_token += sizeof(float) * value.width;
    }
    return whole;
  }

  std::unique_ptr<Executor> load(const Program& program, const Capacity& capacity,
                                 const WeightOptions& options) const override {
    if (options_.pipeline.messenger && &program == options_.model)
      return load_pipeline(options_.pipeline, *options_.backends[0], program, options_.placement, capacity,
                           options);
    try {
      return load_split(split_of(program, capacity), options_.backends, capacity, options);
    } catch (const DeviceMemoryError& error) {
      if (&program == options_.model) throw;
      log(LogLevel::kWarning,
          fmt::format("{}; the {} runs on the CPU", error.what(),
                      &program == options_.draft_model ? "draft model" : "encoder of pictures"));
      return options_.backends[0]->load(program, capacity, options);
    }
  }

 private:
  int layers_on(int device) const {
    return static_cast<int>(std::ranges::count(options_.placement.layers, device));
  }

  SplitProgram split_of(const Program& program, const Capacity& capacity) const {
    const int device = &program == options_.draft_model ? options_.draft_device : options_.vision_device;
    return {program,
            &program == options_.model ? options_.placement
                                       : Placement{std::vector(LayerMap(program).count + 1, device)},
            static_cast<int>(options_.backends.size()), capacity.tokens};
  }

  SplitOptions options_;
};

}  // namespace

std::unique_ptr<Backend> make_split_backend(SplitOptions options) {
  return std::make_unique<SplitBackend>(std::move(options));
}

}  // namespace suri
