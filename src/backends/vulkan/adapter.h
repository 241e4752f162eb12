#pragma once

#include "backends/vulkan/commands.h"
#include "graph/adapter.h"

namespace suri::vulkan {

// Numbers all that an adapter could change in a program. An adapter has a Change for each of these slots.
class AdapterSlots {
 public:
  enum class Use { kProduct, kTable, kDirection };

  // The first of `parts` slots, for a weight or a layer.
  uint add(Use use, int id, uint parts = 1);
  std::optional<uint> find(Use use, int id) const;
  uint count() const { return count_; }

 private:
  std::map<std::pair<Use, int>, uint> firsts_;
  uint count_ = 0;
};

class Adapter final : public LoadedAdapter {
 public:
  Adapter(std::shared_ptr<Device> device, const AdapterSlots& slots, const AdapterWeights& weights);

  uvec2 changes() const { return changes_; }

 private:
  std::shared_ptr<Device> device_;
  Arena arena_;
  uvec2 changes_{};
};

}  // namespace suri::vulkan
