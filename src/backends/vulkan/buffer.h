#pragma once

#include "backends/vulkan/device.h"
#include "backends/vulkan/shaders/arguments.h"

namespace suri::vulkan {

// Some bytes of a buffer. Shaders reach memory by address and not through descriptors, so the limit on the
// range of a storage buffer does not bind them.
struct Place {
  VkBuffer buffer = VK_NULL_HANDLE;
  size_t offset = 0;
  uint64_t address = 0;

  Place operator+(size_t bytes) const { return {buffer, offset + bytes, address + bytes}; }
  uvec2 for_shader() const { return {static_cast<uint>(address), static_cast<uint>(address >> 32)}; }
};

class Buffer {
 public:
  enum class Home { kDevice, kHost };

  // The device must outlive it.
  Buffer(Device& device, size_t bytes, Home home);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  Place place() const { return place_; }
  size_t size() const { return size_; }
  std::byte* data() const { return data_; }  // only on the host

 private:
  void allocate(Home home);
  void release();

  Device& device_;
  size_t size_;
  Place place_;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  std::byte* data_ = nullptr;
};

// Replaces a buffer that is too small. What it held is lost.
void make_room(std::unique_ptr<Buffer>& buffer, Device& device, size_t bytes, Buffer::Home home);

// Deals out memory that lasts, from a few large buffers. One without a device only counts: the same requests,
// made again of one that follows it, then get real memory.
class Arena {
 public:
  Arena() = default;
  Arena(Device& device, const Arena& rehearsal);

  Place take(size_t bytes);
  size_t taken() const { return taken_; }
  const std::vector<std::unique_ptr<Buffer>>& buffers() const { return buffers_; }

 private:
  std::vector<size_t> sizes_;  // of what has been taken from each buffer
  std::vector<std::unique_ptr<Buffer>> buffers_;
  size_t taken_ = 0;
};

}  // namespace suri::vulkan
