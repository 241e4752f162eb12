#include "graph/scratch_planner.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/types.h"

namespace suri {

// First fit in order of birth: layers are alike, so each reuses the holes that the one before it left.
ScratchPlan plan_scratch(std::span<const Lifetime> buffers) {
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return buffers[a].first < buffers[b].first; });

  ScratchPlan plan{.offsets = std::vector<size_t>(buffers.size())};
  std::map<size_t, Lifetime> live;  // by offset
  for (const size_t index : order) {
    Lifetime buffer = buffers[index];
    if (buffer.bytes == 0) continue;
    buffer.bytes = round_up(buffer.bytes, kScratchAlignment);
    std::erase_if(live, [&](const auto& entry) { return entry.second.last < buffer.first; });
    size_t offset = 0;
    for (const auto& [start, other] : live) {
      if (offset + buffer.bytes <= start) break;
      offset = start + other.bytes;
    }
    live.emplace(offset, buffer);
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + buffer.bytes);
  }
  return plan;
}

}  // namespace suri
