#pragma once

#include <array>

#include "backends/vulkan/buffer.h"

namespace suri::vulkan {

// A command buffer, and what may be recorded in it.
struct Commands {
  VkCommandBuffer handle = VK_NULL_HANDLE;

  // All that came before, also in earlier submissions, is done and seen by all that follows.
  void barrier() const;
  void show_to_host() const;  // what was copied
  void copy(Place from, Place to, size_t bytes) const;
  void clear(Place place, size_t bytes) const;
};

// One thread's way to a device.
class CommandQueue {
 public:
  explicit CommandQueue(Device& device);
  CommandQueue(const CommandQueue&) = delete;
  CommandQueue& operator=(const CommandQueue&) = delete;
  ~CommandQueue();

  Device& device() const { return device_; }

  // For commands that can be run many times, until they are freed.
  Commands begin();
  void end(Commands commands);
  void free(Commands commands);

  // What is recorded here goes first in the next submission, and only in that one.
  Commands pending();

  // One submission. It returns when the work is done.
  void run(Commands recorded = {});

  // Transfers go through one buffer on the host, which `download` returns.
  Buffer& staging(size_t bytes);
  std::byte* download(Place from, size_t bytes);
  void upload_staged(Place to, size_t bytes);
  void upload(Place to, std::span<const std::byte> bytes);
  void drop_staging() { staging_ = nullptr; }

 private:
  void start(Commands commands);

  Device& device_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  Commands pending_;
  bool has_pending_ = false;
  std::unique_ptr<Buffer> staging_;
};

}  // namespace suri::vulkan
