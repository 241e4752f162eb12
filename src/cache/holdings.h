#pragma once

#include <array>
#include <vector>

#include "cache/pools.h"

namespace suri {

// References to pages and to a slot. A copy shares them, and shared ones are copied before they change.
class Holdings {
 public:
  // Allocates nothing, so that state can be given up when memory is short.
  explicit Holdings(Pools& pools) noexcept : pools_(&pools) {}
  Holdings(const Holdings& other);
  Holdings(Holdings&& other) noexcept : pools_(other.pools_) { swap(other); }
  Holdings& operator=(Holdings other) noexcept {
    swap(other);
    return *this;
  }
  ~Holdings();

  Pools& pools() const { return *pools_; }
  std::span<const std::vector<PageId>> tables() const { return std::span(tables_).first(pools_->groups()); }
  SlotId slot() const { return slot_; }

  // Rows before this one are gone.
  int first_row(int group) const { return first_rows_[group]; }

  // How many pages `claim` would take to make these rows writable by this holder alone.
  int pages_to_claim(int group, RowSpan rows) const;
  void claim(int group, RowSpan rows, StateCopier& copier);

  // Puts a page that another holder has, or for kNoPage a new one, at an empty place of a table.
  PageId hold(int group, int index, PageId page);

  bool must_claim_slot() const {
    return pools_->has_blocks() && (slot_ == kNoSlot || pools_->slots().holders(slot_) > 1);
  }
  void claim_slot(StateCopier& copier);

  // Claims a slot, and keeps the present one aside until it is told which of the two is to stay.
  void try_slot(StateCopier& copier);
  void settle_slot(bool goes_back) noexcept;

  // Lets go of the pages that hold none of these rows, and vouches for no earlier row.
  void keep_only(int group, RowSpan rows) noexcept;

  // Shares what `other` holds of the state that is lost as a sequence grows, in place of its own.
  void share_fleeting_state(const Holdings& other);
  void release_fleeting_state() noexcept;

  void reserve(int rows);

 private:
  void swap(Holdings& other) noexcept;
  bool owns(int group, size_t index) const;

  Pools* pools_;
  std::array<std::vector<PageId>, kMaxGroups> tables_;
  std::array<int, kMaxGroups> first_rows_{};
  SlotId slot_ = kNoSlot;
  SlotId slot_aside_ = kNoSlot;
};

}  // namespace suri
