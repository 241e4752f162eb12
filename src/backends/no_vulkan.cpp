// For builds without Vulkan.
#include "backends/vulkan/vulkan_backend.h"
#include "base/error.h"

namespace suri {

std::vector<GpuInfo> list_gpus() { return {}; }

std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& /*options*/) {
  throw UnsupportedError("this build of suri has no Vulkan back end");
}

}  // namespace suri
