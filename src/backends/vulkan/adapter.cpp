#include "backends/vulkan/adapter.h"

#include "backends/vulkan/constants.h"

namespace suri::vulkan {
namespace {

// [rank][size], each row times its gain if there are any.
uvec2 add_factors(Constants& constants, const std::vector<float>& values, std::span<const float> gains = {}) {
  return constants.add(sizeof(float) * values.size(), [&values, gains](std::byte* to) {
    auto* floats = reinterpret_cast<float*>(to);
    for (size_t i = 0; i < values.size(); ++i)
      floats[i] = gains.empty() ? values[i] : values[i] * gains[i / (values.size() / gains.size())];
  });
}

// What the program lacks is on another device.
uvec2 add_changes(Constants& constants, const AdapterSlots& slots, const AdapterWeights& weights) {
  using enum AdapterSlots::Use;
  std::vector<Change> changes(slots.count());
  for (const LowRankChange& change : weights.products) {
    if (const auto slot = slots.find(kProduct, change.weight))
      changes[*slot + change.part] = {add_factors(constants, change.down, change.gains),
                                      add_factors(constants, change.up), static_cast<uint>(change.rank())};
  }
  // Looking up a row is a product with the transposed table.
  for (const LowRankChange& change : weights.tables) {
    if (const auto slot = slots.find(kTable, change.weight))
      changes[*slot] = {add_factors(constants, change.up, change.gains), add_factors(constants, change.down),
                        static_cast<uint>(change.rank())};
  }
  for (const auto& [layer, direction] : weights.directions) {
    if (const auto slot = slots.find(kDirection, layer))
      changes[*slot] = {{}, add_factors(constants, direction), static_cast<uint>(direction.size())};
  }
  return constants.add(std::move(changes));
}

}  // namespace

uint AdapterSlots::add(Use use, int id, uint parts) {
  const auto [entry, is_new] = firsts_.try_emplace({use, id}, count_);
  if (is_new) count_ += parts;
  return entry->second;
}

std::optional<uint> AdapterSlots::find(Use use, int id) const {
  const auto found = firsts_.find({use, id});
  return found == firsts_.end() ? std::nullopt : std::optional(found->second);
}

Adapter::Adapter(std::shared_ptr<Device> device, const AdapterSlots& slots, const AdapterWeights& weights)
    : device_(std::move(device)) {
  const Program none;
  Arena rehearsal;
  Constants counted(none, rehearsal);
  add_changes(counted, slots, weights);
  arena_ = Arena(*device_, rehearsal);
  Constants constants(none, arena_);
  changes_ = add_changes(constants, slots, weights);
  CommandQueue queue(*device_);
  constants.upload(queue, 1, {});
}

}  // namespace suri::vulkan
