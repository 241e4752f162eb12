#pragma once

#include <array>
#include <span>
#include <vector>

#include "cache/counted_pool.h"
#include "graph/state.h"

namespace suri {

// Pages and slots that some work would take.
struct Demand {
  std::array<int, kMaxGroups> pages{};
  int slots = 0;
};

// Carries out, in memory, the copies that the accounting decides on.
class StateCopier {
 public:
  virtual void copy_page(int group, PageId from, PageId to) = 0;
  virtual void copy_slot(SlotId from, SlotId to) = 0;  // zeros from kNoSlot

 protected:
  ~StateCopier() = default;
};

class Snapshot;

// The pages of each group and the slots, shared by all sequences. It must outlive them.
class Pools {
 public:
  Pools(const StateLayout& layout, std::span<const int> pages, int slots);
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  int groups() const { return static_cast<int>(pages_.size()); }
  const Retention& retention(int group) const { return retentions_[group]; }
  CountedPool& pages(int group) { return pages_[group]; }
  const CountedPool& pages(int group) const { return pages_[group]; }
  CountedPool& slots() { return slots_; }
  const CountedPool& slots() const { return slots_; }

  bool has_blocks() const { return has_blocks_; }

  // Whether some state is lost as a sequence grows, so that going back takes a snapshot.
  bool needs_snapshots() const;

  // What is short for a demand: pages that sequences keep, or only what snapshots hold too.
  enum class Shortage { kNone, kKeptPages, kSnapshotState };
  Shortage shortage(const Demand& demand) const;

  // Drops the snapshot that is least worth keeping, for all that share it. False if there is none.
  bool drop_snapshot();
  int snapshot_count() const { return static_cast<int>(snapshots_.size()); }

  // Whether `demand()`, which must not throw, could be met if all snapshots were dropped.
  template <class GetDemand>
  bool would_fit_without_snapshots(GetDemand demand) {
    count_snapshots_as_holders(false);
    const bool fits = shortage(demand()) == Shortage::kNone;
    count_snapshots_as_holders(true);
    return fits;
  }

  // Orders uses, for eviction.
  uint64_t tick() { return ++clock_; }

 private:
  friend class Snapshot;

  void count_snapshots_as_holders(bool counted) noexcept;

  std::vector<Retention> retentions_;
  std::vector<CountedPool> pages_;
  CountedPool slots_;
  bool has_blocks_;
  std::vector<Snapshot*> snapshots_;
  uint64_t clock_ = 0;
};

}  // namespace suri
