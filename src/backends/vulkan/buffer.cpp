#include "backends/vulkan/buffer.h"

#include <utility>

#include "base/error.h"

namespace suri::vulkan {
namespace {

constexpr size_t kArenaBufferBytes = size_t{512} << 20;  // unless one piece is larger

void check_allocation_size(const PhysicalDevice& physical, size_t bytes) {
  if (bytes <= physical.most_allocation) return;
  throw DeviceMemoryError(
      "{} ({}): {} MiB are more than the {} that it gives in one piece; try a smaller batch (-ub)",
      physical.info.name, physical.info.description, bytes >> 20, physical.most_allocation >> 20);
}

// The driver lists the better types first. Reading host memory that is not cached is many times slower.
uint32_t choose_memory_type(const PhysicalDevice& physical, uint32_t allowed, Buffer::Home home) {
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const VkMemoryPropertyFlags needed = home == Buffer::Home::kHost ? kMapped : 0;
  const VkMemoryPropertyFlags liked =
      home == Buffer::Home::kHost ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags wanted : {needed | liked, needed}) {
    for (uint32_t type = 0; type < physical.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (physical.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  throw IoError("{} ({}): it has no memory for a buffer", physical.info.name, physical.info.description);
}

}  // namespace

Buffer::Buffer(Device& device, size_t bytes, Home home)
    : device_(device), size_(round_up(std::max<size_t>(bytes, 1), 16)) {
  check_allocation_size(device.physical(), size_);
  try {
    allocate(home);
  } catch (...) {
    release();
    throw;
  }
}

void Buffer::allocate(Home home) {
  const std::string action = fmt::format("allocate {} MiB", divide_up(size_, 1 << 20));
  const bool is_addressed = home == Home::kDevice;
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = size_,
                          .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (is_addressed)
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  VkDevice device = device_.handle();
  device_.check(vk().CreateBuffer(device, &info, nullptr, &place_.buffer), action);

  VkMemoryRequirements needs;
  vk().GetBufferMemoryRequirements(device, place_.buffer, &needs);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        is_addressed ? &flags : nullptr, needs.size,
                                        choose_memory_type(device_.physical(), needs.memoryTypeBits, home)};
  device_.check(vk().AllocateMemory(device, &allocation, nullptr, &memory_), action);
  device_.check(vk().BindBufferMemory(device, place_.buffer, memory_, 0), action);
  if (is_addressed) {
    const VkBufferDeviceAddressInfo which{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = place_.buffer};
    place_.address = vk().GetBufferDeviceAddress(device, &which);
  } else {
    device_.check(vk().MapMemory(device, memory_, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&data_)),
                  action);
  }
}

void Buffer::release() {
  vk().DestroyBuffer(device_.handle(), place_.buffer, nullptr);
  vk().FreeMemory(device_.handle(), memory_, nullptr);
}

void make_room(std::unique_ptr<Buffer>& buffer, Device& device, size_t bytes, Buffer::Home home) {
  if (buffer && buffer->size() >= bytes) return;
  buffer = nullptr;
  buffer = std::make_unique<Buffer>(device, bytes, home);
}

Arena::Arena(Device& device, const Arena& rehearsal) {
  for (const size_t bytes : rehearsal.sizes_)
    buffers_.push_back(std::make_unique<Buffer>(device, bytes, Buffer::Home::kDevice));
}

Place Arena::take(size_t bytes) {
  bytes = round_up(bytes, 64);
  if (sizes_.empty() || sizes_.back() + bytes > kArenaBufferBytes) sizes_.push_back(0);
  const size_t offset = std::exchange(sizes_.back(), sizes_.back() + bytes);
  taken_ += bytes;
  return buffers_.empty() ? Place{} : buffers_.at(sizes_.size() - 1)->place() + offset;
}

}  // namespace suri::vulkan
