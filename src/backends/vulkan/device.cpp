#include "backends/vulkan/device.h"

#include "base/error.h"

namespace suri::vulkan {
namespace {

// GLSL has no -ffp-contract=off, and a driver that fused a product with a sum in one kernel and not in
// another would change the bits. So would one that took an fma apart, or rewrote a quotient. So each such
// instruction gets the decoration NoContraction.
std::vector<uint32_t> without_contraction(std::span<const uint32_t> module) {
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kDecorate = 71, kNoContraction = 42;
  constexpr uint32_t kAdd = 129, kSubtract = 131, kMultiply = 133, kDivide = 136, kVectorTimesScalar = 142;
  constexpr uint32_t kExtended = 12, kFma = 50;
  std::vector<uint32_t> decorations;
  size_t first_decoration = 0;
  for (size_t at = kHeaderWords; at < module.size(); at += module[at] >> 16) {
    const uint32_t code = module[at] & 0xFFFF;
    if (code == kDecorate && first_decoration == 0) first_decoration = at;
    if (code == kAdd || code == kSubtract || code == kMultiply || code == kDivide ||
        code == kVectorTimesScalar || (code == kExtended && module[at + 4] == kFma))
      decorations.insert(decorations.end(), {3 << 16 | kDecorate, module[at + 2], kNoContraction});
  }
  std::vector<uint32_t> words(module.begin(), module.end());
  words.insert(words.begin() + static_cast<ptrdiff_t>(first_decoration), decorations.begin(),
               decorations.end());
  return words;
}

}  // namespace

std::shared_ptr<Device> Device::open(const PhysicalDevice& physical, bool integer_dot) {
  static std::mutex mutex;
  static std::map<std::pair<VkPhysicalDevice, bool>, std::weak_ptr<Device>> opened;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Device>& known = opened[{physical.handle, integer_dot}];
  std::shared_ptr<Device> device = known.lock();
  if (!device || device->is_lost_) known = device = std::make_shared<Device>(physical, integer_dot);
  return device;
}

Device::Device(PhysicalDevice physical, bool integer_dot)
    : physical_(std::move(physical)), integer_dot_(integer_dot && physical_.has_integer_dot) {
  VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR dot{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR,
      .shaderIntegerDotProduct = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features features{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = integer_dot_ ? &dot : nullptr,
      .bufferDeviceAddress = VK_TRUE};
  const char* extension = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = physical_.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = integer_dot_ ? 1U : 0U,
                                .ppEnabledExtensionNames = &extension};
  check(vk().CreateDevice(physical_.handle, &info, nullptr, &handle_), "open it");
  vk().GetDeviceQueue(handle_, physical_.queue_family, 0, &queue_);

  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, kPushBytes};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
  const VkResult result = vk().CreatePipelineLayout(handle_, &layout, nullptr, &layout_);
  if (result != VK_SUCCESS) vk().DestroyDevice(handle_, nullptr);
  check(result, "open it");
}

Device::~Device() {
  for (const auto& [kernel, pipeline] : pipelines_) vk().DestroyPipeline(handle_, pipeline, nullptr);
  vk().DestroyPipelineLayout(handle_, layout_, nullptr);
  vk().DestroyDevice(handle_, nullptr);
}

VkPipeline Device::pipeline(const Kernel& kernel) {
  const std::lock_guard lock(pipeline_mutex_);
  if (const auto known = pipelines_.find(kernel); known != pipelines_.end()) return known->second;
  const std::vector<uint32_t> code = without_contraction(compiled_shader(kernel.shader, integer_dot_));
  const VkShaderModuleCreateInfo source{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = sizeof(uint32_t) * code.size(),
                                        .pCode = code.data()};
  std::vector<VkSpecializationMapEntry> entries(kernel.constants.size());
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, 4 * id, 4};
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       4 * entries.size(), kernel.constants.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .pName = "main",
                                             .pSpecializationInfo = &constants},
                                   .layout = layout_};
  const std::string action = fmt::format("compile the shader {}", kernel.shader);
  check(vk().CreateShaderModule(handle_, &source, nullptr, &info.stage.module), action);
  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result = vk().CreateComputePipelines(handle_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
  vk().DestroyShaderModule(handle_, info.stage.module, nullptr);
  if (result == VK_SUCCESS) pipelines_[kernel] = pipeline;
  check(result, action);
  return pipeline;
}

void Device::submit(std::span<const VkCommandBuffer> commands, VkFence fence) {
  check(VK_SUCCESS, "run");
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = static_cast<uint32_t>(commands.size()),
                          .pCommandBuffers = commands.data()};
  const std::lock_guard lock(queue_mutex_);
  check(vk().QueueSubmit(queue_, 1, &info, fence), "run");
}

void Device::check(VkResult result, std::string_view action) {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  const GpuInfo& info = physical_.info;
  if (is_lost_)
    throw DeviceLostError("{} ({}): the device was lost; load the model again", info.name, info.description);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY)
    throw DeviceMemoryError("{} ({}): not enough memory to {}", info.name, info.description, action);
  if (result != VK_SUCCESS)
    throw IoError("{} ({}): cannot {}: Vulkan error {}", info.name, info.description, action,
                  static_cast<int>(result));
}

}  // namespace suri::vulkan
