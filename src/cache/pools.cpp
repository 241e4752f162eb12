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

// Anchors are spared while they fill at most half the room. Otherwise each request's landmarks would push out
// those of the conversation before it, or the anchors of texts long past would leave no room for any other.
bool Pools::drop_snapshot() {
  if (snapshots_.empty()) return false;
  const auto anchors = std::ranges::count(snapshots_, SnapshotKind::kAnchor, &Snapshot::kind);
  const SnapshotKind top =
      2 * anchors <= std::ssize(snapshots_) ? SnapshotKind::kAnchor : SnapshotKind::kLandmark;
  const auto worth = [&](const Snapshot* snapshot) {
    return std::pair(std::min(snapshot->kind(), top), snapshot->last_used());
  };
  (*std::ranges::min_element(snapshots_, {}, worth))->drop();
  return true;
}

void Pools::count_snapshots_as_holders(bool counted) noexcept {
  for (const Snapshot* snapshot : snapshots_) {
    const Holdings& state = snapshot->state();
    for (int group = 0; group < groups(); ++group) {
      for (const PageId page : state.tables()[group]) {
        if (page != kNoPage) pages_[group].count_holder(page, counted);
      }
    }
    if (state.slot() != kNoSlot) slots_.count_holder(state.slot(), counted);
  }
}

}  // namespace suri
