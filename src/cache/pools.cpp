#include "cache/pools.h"

#include <algorithm>

#include "base/error.h"
#include "cache/snapshot.h"

namespace suri {

Pools::Pools(const StateLayout& layout, std::span<const int> pages, int slots)
    : slots_(slots), has_blocks_(!layout.blocks.empty()) {
  if (layout.groups.size() > kMaxGroups) {
    throw LimitError("{} kinds of cache are more than the limit of {}", layout.groups.size(), kMaxGroups);
  }
  for (size_t group = 0; group < layout.groups.size(); ++group) {
    retentions_.push_back(layout.groups[group].retention);
    pages_.emplace_back(pages[group]);
  }
}

bool Pools::needs_snapshots() const {
  return has_blocks_ || std::ranges::any_of(retentions_, &Retention::forgets);
}

Pools::Shortage Pools::shortage(const Demand& demand) const {
  Shortage found = demand.slots > slots_.available() ? Shortage::kSnapshotState : Shortage::kNone;
  for (int group = 0; group < groups(); ++group) {
    if (demand.pages[group] <= pages_[group].available()) continue;
    if (!retentions_[group].forgets()) return Shortage::kKeptPages;
    found = Shortage::kSnapshotState;
  }
  return found;
}

bool Pools::drop_snapshot() {
  if (snapshots_.empty()) return false;
  const auto is_worth_less = [](const Snapshot* a, const Snapshot* b) { return a->worth() < b->worth(); };
  (*std::min_element(snapshots_.begin(), snapshots_.end(), is_worth_less))->drop();
  return true;
}

}  // namespace suri
