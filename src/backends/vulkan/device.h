#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "backends/vulkan/loader.h"

namespace suri::vulkan {

// A shader, by the name of its file, with the values of its specialization constants.
struct Kernel {
  std::string_view shader;
  std::vector<uint32_t> constants;

  bool operator<(const Kernel& other) const {
    return std::tie(shader, constants) < std::tie(other.shader, other.constants);
  }
};

// The build writes this function. Empty for a name that it does not know.
std::span<const uint32_t> compiled_shader(std::string_view name, bool integer_dot);

inline constexpr uint32_t kPushBytes = 128;  // what every device takes

// A device that is open, with its queue and pipelines. Any thread may use it.
class Device {
 public:
  // Those who ask for the same one share it.
  static std::shared_ptr<Device> open(const PhysicalDevice& physical, bool integer_dot);

  Device(PhysicalDevice physical, bool integer_dot);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const PhysicalDevice& physical() const { return physical_; }
  VkDevice handle() const { return handle_; }
  VkPipelineLayout pipeline_layout() const { return layout_; }

  // Compiles it the first time.
  VkPipeline pipeline(const Kernel& kernel);

  void submit(std::span<const VkCommandBuffer> commands, VkFence fence);

  // Throws unless the result is a success. Once the device is lost, it always throws.
  void check(VkResult result, std::string_view action);

 private:
  PhysicalDevice physical_;
  bool integer_dot_;
  VkDevice handle_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  std::mutex queue_mutex_;
  std::mutex pipeline_mutex_;
  std::map<Kernel, VkPipeline> pipelines_;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace suri::vulkan
