#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace suri {

// Where a model goes. By default, as many of its last layers as fit go to the GPUs.
struct GpuOptions {
  // Such as "Vulkan0"; an empty list is none. By default the cards, or without one the integrated GPUs, but
  // never a software device.
  std::optional<std::vector<std::string>> devices;
  int layers = -1;            // the most on GPUs, counting the output as one; -1 for all
  std::vector<float> shares;  // of the layers, for each device; by default by their free memory
  std::vector<std::string>
      overrides;  // PATTERN=DEVICE, where that may be CPU; the first that finds a tensor's name holds
  int cpu_expert_layers = 0;            // so many first layers keep their experts on the CPU
  std::optional<uint64_t> spare_bytes;  // to leave free on each; by default an eighth, and at most 512 MiB

  // These go to the first GPU if the whole model fits too.
  bool takes_vision = true;
  bool takes_draft_model = true;
};

}  // namespace suri
