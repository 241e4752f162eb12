#include "backends/vulkan/schedule.h"

#include <cstring>
#include <utility>

#include "base/error.h"

namespace suri::vulkan {

void Recorder::dispatch_bytes(const Kernel& kernel, std::span<const std::byte> arguments,
                              std::array<uint, 3> groups) {
  const PhysicalDevice& physical = device_.physical();
  for (size_t axis = 0; axis < groups.size(); ++axis) {
    if (groups[axis] == 0) return;
    if (groups[axis] <= physical.limits.maxComputeWorkGroupCount[axis]) continue;
    throw LimitError("{} ({}): the shader {} needs {} groups, and it runs at most {}", physical.info.name,
                     physical.info.description, kernel.shader, groups[axis],
                     physical.limits.maxComputeWorkGroupCount[axis]);
  }
  std::array<std::byte, kPushBytes> constants{};
  std::memcpy(constants.data(), &frame_, sizeof frame_);
  std::memcpy(&constants[sizeof frame_], arguments.data(), arguments.size());
  vk().CmdBindPipeline(commands_.handle, VK_PIPELINE_BIND_POINT_COMPUTE, device_.pipeline(kernel));
  vk().CmdPushConstants(commands_.handle, device_.pipeline_layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        kPushBytes, constants.data());
  vk().CmdDispatch(commands_.handle, groups[0], groups[1], groups[2]);
  has_work_in_flight_ = true;
}

void Recorder::wait() {
  if (std::exchange(has_work_in_flight_, false)) commands_.barrier();
}

}  // namespace suri::vulkan
