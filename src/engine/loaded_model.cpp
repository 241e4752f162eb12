#include "engine/loaded_model.h"

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "engine/devices.h"

namespace suri {

LoadedModel load_model(const Model& model, const ContextOptions& options,
                       const std::shared_ptr<Backend>& backend) {
  for (GpuCaps caps;;) {
    LoadedModel loaded{backend ? backend : place_model(model, options, caps)};
    loaded.plan = plan_context(model, *loaded.backend, options, available_memory());
    try {
      loaded.executor = loaded.backend->load(model.program, loaded.plan.capacity, loaded.plan.weights);
      return loaded;
    } catch (const DeviceMemoryError& error) {
      if (backend) throw;
      // The message starts with the device's name.
      const auto failed = std::ranges::find_if(loaded.plan.gpus, [&](const GpuShare& gpu) {
        return std::string_view(error.what()).starts_with(gpu.name + " ");
      });
      if (failed == loaded.plan.gpus.end() || failed->total() == 0) throw;
      const uint64_t cap = caps[failed->name] = std::min<uint64_t>(failed->total(), failed->room) / 4 * 3;
      log(LogLevel::kWarning,
          fmt::format("{}; trying again with at most {} MiB on it", error.what(), cap >> 20));
    }
  }
}

}  // namespace suri
