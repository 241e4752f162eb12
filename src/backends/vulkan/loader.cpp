#include "backends/vulkan/loader.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "backends/vulkan/shaders/arguments.h"
#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"

namespace suri::vulkan {
namespace {

constexpr uint32_t kSharedMemoryNeeded = 32768;

// Neither the library nor the instance is ever closed, since an engine may still be running at exit.
Loader open_loader() {
  void* library = nullptr;
  for (const char* name : {"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib"}) {
    if (library == nullptr) library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  }
  if (library == nullptr) return {};
  const auto find = reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, "vkGetInstanceProcAddr"));
  if (find == nullptr || find(nullptr, "vkEnumerateInstanceVersion") == nullptr) return {};
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "suri", .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  Loader loader;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  if (create(&info, nullptr, &loader.instance) != VK_SUCCESS) return {};
  bool has_all = true;
#define SURI_FIND_CALL(name)                                                       \
  loader.name = reinterpret_cast<PFN_vk##name>(find(loader.instance, "vk" #name)); \
  has_all &= loader.name != nullptr;
  SURI_VULKAN_CALLS(SURI_FIND_CALL)
#undef SURI_FIND_CALL
  return has_all ? loader : Loader{};
}

// For the calls that are made once for the count and again for the items.
template <class Item, class Call>
std::vector<Item> enumerate(Call call) {
  uint32_t count = 0;
  call(&count, nullptr);
  std::vector<Item> items(count);
  call(&count, items.data());
  items.resize(count);
  return items;
}

void read_memory(PhysicalDevice& device, bool has_budget) {
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                           has_budget ? &budget : nullptr};
  vk().GetPhysicalDeviceMemoryProperties2(device.handle, &memory);
  device.memory = memory.memoryProperties;
  GpuInfo& info = device.info;
  for (uint32_t index = 0; index < device.memory.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = device.memory.memoryHeaps[index];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0 || heap.size <= info.total_bytes) continue;
    info.total_bytes = heap.size;
    info.free_bytes =
        has_budget ? budget.heapBudget[index] - std::min(budget.heapBudget[index], budget.heapUsage[index])
                   : heap.size;
  }
  if (info.shares_memory) info.free_bytes = std::min(info.free_bytes, available_memory());
}

// A family without graphics does not wait for the desktop.
bool choose_queue_family(PhysicalDevice& device) {
  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](auto... rest) { vk().GetPhysicalDeviceQueueFamilyProperties(device.handle, rest...); });
  for (const VkQueueFlags shunned : {VkQueueFlags{VK_QUEUE_GRAPHICS_BIT}, VkQueueFlags{0}}) {
    for (device.queue_family = 0; device.queue_family < families.size(); ++device.queue_family) {
      if ((families[device.queue_family].queueFlags & (VK_QUEUE_COMPUTE_BIT | shunned)) ==
          VK_QUEUE_COMPUTE_BIT)
        return true;
    }
  }
  return false;
}

// Returns why the device cannot be used, if it cannot.
std::string read_abilities(PhysicalDevice& device, bool may_have_dot) {
  VkPhysicalDeviceVulkan11Properties properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceProperties2 all_properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties};
  vk().GetPhysicalDeviceProperties2(device.handle, &all_properties);
  device.uuid = std::to_array(properties.deviceUUID);
  device.most_allocation = std::min<uint64_t>(properties.maxMemoryAllocationSize, INT32_MAX);

  VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR};
  VkPhysicalDeviceVulkan12Features features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            may_have_dot ? &dot : nullptr};
  VkPhysicalDeviceFeatures2 all_features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features};
  vk().GetPhysicalDeviceFeatures2(device.handle, &all_features);
  device.has_integer_dot = dot.shaderIntegerDotProduct == VK_TRUE;

  const VkPhysicalDeviceLimits& limits = device.limits;
  if (features.bufferDeviceAddress != VK_TRUE) return "it has no buffer addresses";
  if ((properties.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ||
      properties.subgroupSize < 4)
    return "it has no subgroups of 4 or more with shuffles";
  if (std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) < kGroupSize ||
      limits.maxComputeSharedMemorySize < kSharedMemoryNeeded)
    return "its work groups are below 256 threads or 32 KiB";
  return choose_queue_family(device) ? "" : "it has no compute queue";
}

PhysicalDevice describe_device(VkPhysicalDevice handle, size_t index) {
  VkPhysicalDeviceProperties properties;
  vk().GetPhysicalDeviceProperties(handle, &properties);
  PhysicalDevice device{
      .handle = handle,
      .info = {.name = fmt::format("Vulkan{}", index),
               .description = properties.deviceName,
               .is_software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
               .shares_memory = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU},
      .limits = properties.limits};
  if (properties.apiVersion < VK_API_VERSION_1_2) {
    device.info.refusal = "its driver is older than Vulkan 1.2";
    return device;
  }
  const auto extensions = enumerate<VkExtensionProperties>(
      [&](auto... rest) { vk().EnumerateDeviceExtensionProperties(handle, nullptr, rest...); });
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(extensions,
                               [&](const auto& extension) { return name == extension.extensionName; });
  };
  read_memory(device, has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME));
  device.info.refusal = read_abilities(device, has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME));
  return device;
}

}  // namespace

const Loader& vk() {
  static const Loader loader = open_loader();
  return loader;
}

std::vector<PhysicalDevice> list_physical_devices() {
  std::vector<PhysicalDevice> devices;
  if (vk().instance == VK_NULL_HANDLE) return devices;
  // A forked child lacks the drivers' threads, and would wait for them for ever.
  if (static const pid_t opener = getpid(); opener != getpid()) {
    log(LogLevel::kWarning, "no GPU can be used, since this process was forked after Vulkan was started");
    return devices;
  }
  for (VkPhysicalDevice handle : enumerate<VkPhysicalDevice>(
           [](auto... rest) { vk().EnumeratePhysicalDevices(vk().instance, rest...); }))
    devices.push_back(describe_device(handle, devices.size()));
  for (auto device = devices.begin(); device != devices.end(); ++device) {
    device->info.is_repeat = std::any_of(devices.begin(), device, [&](const PhysicalDevice& earlier) {
      return earlier.uuid == device->uuid && earlier.info.refusal.empty();
    });
  }
  return devices;
}

}  // namespace suri::vulkan
