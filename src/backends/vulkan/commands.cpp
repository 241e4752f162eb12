#include "backends/vulkan/commands.h"

#include <cstring>
#include <utility>

namespace suri::vulkan {

void Commands::barrier() const {
  constexpr VkPipelineStageFlags kWork =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                               kWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT};
  vk().CmdPipelineBarrier(handle, kWork, kWork, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Commands::show_to_host() const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
  vk().CmdPipelineBarrier(handle, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory,
                          0, nullptr, 0, nullptr);
}

void Commands::copy(Place from, Place to, size_t bytes) const {
  const VkBufferCopy region{from.offset, to.offset, bytes};
  if (bytes > 0) vk().CmdCopyBuffer(handle, from.buffer, to.buffer, 1, &region);
}

void Commands::clear(Place place, size_t bytes) const {
  if (bytes > 0) vk().CmdFillBuffer(handle, place.buffer, place.offset, bytes, 0);
}

CommandQueue::CommandQueue(Device& device) : device_(device) {
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     device.physical().queue_family};
  device.check(vk().CreateCommandPool(device.handle(), &pool, nullptr, &pool_), "hold commands");
  const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  const VkResult result = vk().CreateFence(device.handle(), &fence, nullptr, &fence_);
  if (result != VK_SUCCESS) vk().DestroyCommandPool(device.handle(), pool_, nullptr);
  device.check(result, "hold commands");
}

CommandQueue::~CommandQueue() {
  vk().DestroyFence(device_.handle(), fence_, nullptr);
  vk().DestroyCommandPool(device_.handle(), pool_, nullptr);
}

void CommandQueue::start(Commands commands) {
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  device_.check(vk().BeginCommandBuffer(commands.handle, &info), "record commands");
}

Commands CommandQueue::begin() {
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                         VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  Commands commands;
  device_.check(vk().AllocateCommandBuffers(device_.handle(), &info, &commands.handle), "record commands");
  start(commands);
  return commands;
}

void CommandQueue::end(Commands commands) {
  device_.check(vk().EndCommandBuffer(commands.handle), "record commands");
}

void CommandQueue::free(Commands commands) {
  vk().FreeCommandBuffers(device_.handle(), pool_, 1, &commands.handle);
}

Commands CommandQueue::pending() {
  if (pending_.handle == VK_NULL_HANDLE) {
    pending_ = begin();
  } else if (!has_pending_) {
    start(pending_);
  }
  has_pending_ = true;
  pending_.barrier();
  return pending_;
}

void CommandQueue::run(Commands recorded) {
  std::array<VkCommandBuffer, 2> all{};
  size_t count = 0;
  if (std::exchange(has_pending_, false)) {
    end(pending_);
    all[count++] = pending_.handle;
  }
  if (recorded.handle != VK_NULL_HANDLE) all[count++] = recorded.handle;
  if (count == 0) return;
  device_.check(vk().ResetFences(device_.handle(), 1, &fence_), "run");
  device_.submit({all.data(), count}, fence_);
  device_.check(vk().WaitForFences(device_.handle(), 1, &fence_, VK_TRUE, UINT64_MAX), "run");
}

Buffer& CommandQueue::staging(size_t bytes) {
  make_room(staging_, device_, bytes, Buffer::Home::kHost);
  return *staging_;
}

std::byte* CommandQueue::download(Place from, size_t bytes) {
  const Buffer& buffer = staging(bytes);
  const Commands commands = pending();
  commands.copy(from, buffer.place(), bytes);
  commands.show_to_host();
  run();
  return buffer.data();
}

void CommandQueue::upload_staged(Place to, size_t bytes) {
  pending().copy(staging_->place(), to, bytes);
  run();
}

void CommandQueue::upload(Place to, std::span<const std::byte> bytes) {
  constexpr size_t kMostAtOnce = 32 << 20;
  for (size_t done = 0; done < bytes.size(); done += kMostAtOnce) {
    const size_t count = std::min(bytes.size() - done, kMostAtOnce);
    std::memcpy(staging(count).data(), &bytes[done], count);
    upload_staged(to + done, count);
  }
}

}  // namespace suri::vulkan
