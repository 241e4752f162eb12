// A libvulkan.so.1 that forwards to the real one at REAL_LOADER, and makes its first device look like cards.
//
//   STAND_IN_CARDS=N      that many discrete cards; without it, the device stays what it is
//   STAND_IN_HEAP=BYTES   the memory that each claims
//   STAND_IN_FIRST_HEAP=BYTES  that of the first, if it differs
//   STAND_IN_TWINS=1      they are all one card, as if it had several drivers
//   STAND_IN_BUDGET=BYTES what they really give together, for the buffers that shaders use
//   STAND_IN_LOST_AT=N    this submission, counted from 1, and all later ones lose the device
//   STAND_IN_OLD=1        the driver claims Vulkan 1.1
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#define REAL(name) reinterpret_cast<PFN_##name>(dlsym(real_loader(), #name))

namespace {

void* real_loader() {
  static void* const library = dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL);
  return library;
}

uint64_t setting(const char* name, uint64_t usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : std::strtoull(text, nullptr, 10);
}

// Each card comes from an instance of its own, so that their handles differ.
std::vector<VkPhysicalDevice> open_cards() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  std::vector<VkPhysicalDevice> cards(setting("STAND_IN_CARDS", 1));
  for (VkPhysicalDevice& card : cards) {
    VkInstance instance = VK_NULL_HANDLE;
    uint32_t one = 1;
    if (REAL(vkCreateInstance)(&info, nullptr, &instance) != VK_SUCCESS) std::abort();
    REAL(vkEnumeratePhysicalDevices)(instance, &one, &card);
  }
  return cards;
}

const std::vector<VkPhysicalDevice>& all_cards() {
  static const std::vector<VkPhysicalDevice> cards = open_cards();
  return cards;
}

VkResult list_cards(VkInstance /*instance*/, uint32_t* count, VkPhysicalDevice* devices) {
  const std::vector<VkPhysicalDevice>& cards = all_cards();
  *count = devices == nullptr ? cards.size() : std::min<size_t>(*count, cards.size());
  if (devices != nullptr) std::copy_n(cards.begin(), *count, devices);
  return VK_SUCCESS;
}

void describe_card(VkPhysicalDevice card, VkPhysicalDeviceProperties* properties) {
  REAL(vkGetPhysicalDeviceProperties)(card, properties);
  if (setting("STAND_IN_CARDS", 0) > 0) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (setting("STAND_IN_OLD", 0) > 0) properties->apiVersion = VK_API_VERSION_1_1;
}

void identify_card(VkPhysicalDevice card, VkPhysicalDeviceProperties2* properties) {
  REAL(vkGetPhysicalDeviceProperties2)(card, properties);
  if (setting("STAND_IN_TWINS", 0) == 0)
    static_cast<VkPhysicalDeviceVulkan11Properties*>(properties->pNext)->deviceUUID[0] =
        std::ranges::find(all_cards(), card) - all_cards().begin();
}

void describe_memory(VkPhysicalDevice card, VkPhysicalDeviceMemoryProperties2* memory) {
  REAL(vkGetPhysicalDeviceMemoryProperties2)(card, memory);
  VkDeviceSize& size = memory->memoryProperties.memoryHeaps[0].size;
  size = setting("STAND_IN_HEAP", size);
  if (card == all_cards()[0]) size = setting("STAND_IN_FIRST_HEAP", size);
  if (auto* budget = static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(memory->pNext)) {
    budget->heapBudget[0] = size;
    budget->heapUsage[0] = 0;
  }
}

std::mutex memory_mutex;
std::map<VkDeviceMemory, uint64_t> allocations;

// Only memory with a device address comes with a further structure.
VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* callbacks,
                  VkDeviceMemory* memory) {
  const std::lock_guard lock(memory_mutex);
  const uint64_t bytes = info->pNext == nullptr ? 0 : info->allocationSize;
  uint64_t total = bytes;
  for (const auto& [other, size] : allocations) total += size;
  if (total > setting("STAND_IN_BUDGET", UINT64_MAX)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const VkResult result = REAL(vkAllocateMemory)(device, info, callbacks, memory);
  if (result == VK_SUCCESS) allocations[*memory] = bytes;
  return result;
}

void release(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* callbacks) {
  const std::lock_guard lock(memory_mutex);
  allocations.erase(memory);
  REAL(vkFreeMemory)(device, memory, callbacks);
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* work, VkFence fence) {
  static std::atomic<uint64_t> submissions;
  if (++submissions >= setting("STAND_IN_LOST_AT", UINT64_MAX)) return VK_ERROR_DEVICE_LOST;
  return REAL(vkQueueSubmit)(queue, count, work, fence);
}

template <class Function>
PFN_vkVoidFunction entry(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const std::map<std::string_view, PFN_vkVoidFunction> own = {
      {"vkEnumeratePhysicalDevices", entry(list_cards)},
      {"vkGetPhysicalDeviceProperties", entry(describe_card)},
      {"vkGetPhysicalDeviceProperties2", entry(identify_card)},
      {"vkGetPhysicalDeviceMemoryProperties2", entry(describe_memory)},
      {"vkAllocateMemory", entry(allocate)},
      {"vkFreeMemory", entry(release)},
      {"vkQueueSubmit", entry(submit)}};
  return own.contains(name) ? own.at(name) : REAL(vkGetInstanceProcAddr)(instance, name);
}
