#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/backend.h"

namespace suri {

struct GpuInfo {
  std::string name;         // "Vulkan0"
  std::string description;  // as its driver calls it
  uint64_t total_bytes = 0;
  uint64_t free_bytes = 0;
  bool is_software = false;
  bool shares_memory = false;  // with the processor
  bool is_repeat = false;      // an earlier entry is the same hardware, through another driver
  std::string refusal;         // if not empty, why it cannot be used
};

// Opens the loader. Empty if there is none, or if this build has no Vulkan.
std::vector<GpuInfo> list_gpus();

struct VulkanOptions {
  int gpu = 0;              // in that list
  int threads = 1;          // that pack the weights
  bool integer_dot = true;  // where the device has it; the results are the same
};

std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& options);

}  // namespace suri
