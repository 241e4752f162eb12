#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <array>
#include <string_view>

#include "backends/vulkan/vulkan_backend.h"

namespace suri::vulkan {

// clang-format off
#define SURI_VULKAN_CALLS(X) \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties) \
  X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties) X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue) \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory) \
  X(BindBufferMemory) X(MapMemory) X(GetBufferDeviceAddress) X(CreateShaderModule) X(DestroyShaderModule) \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline) \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers) \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences) \
  X(QueueSubmit) X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdPipelineBarrier) \
  X(CmdCopyBuffer) X(CmdFillBuffer)
// clang-format on

// The system's loader is opened at run time, so that the same binary starts where there is none.
struct Loader {
  VkInstance instance = VK_NULL_HANDLE;  // null without a loader or a driver
#define SURI_DECLARE_CALL(name) PFN_vk##name name = nullptr;
  SURI_VULKAN_CALLS(SURI_DECLARE_CALL)
#undef SURI_DECLARE_CALL
};

const Loader& vk();

// A device as the loader lists it.
struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  GpuInfo info;
  std::array<uint8_t, VK_UUID_SIZE> uuid{};
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  size_t most_allocation = 0;  // bytes
  uint32_t queue_family = 0;
  bool has_integer_dot = false;
};

std::vector<PhysicalDevice> list_physical_devices();

}  // namespace suri::vulkan
