#include "cache/holdings.h"

#include <algorithm>
#include <utility>

#include "base/types.h"

namespace suri {
namespace {

void share_pages(CountedPool& pool, const std::vector<PageId>& table) {
  for (const PageId page : table) {
    if (page != kNoPage) pool.share(page);
  }
}

void release_page(CountedPool& pool, PageId& page) {
  if (page != kNoPage) pool.release(std::exchange(page, kNoPage));
}

}  // namespace

Holdings::Holdings(const Holdings& other)
    : pools_(other.pools_), tables_(other.tables_), first_rows_(other.first_rows_), slot_(other.slot_) {
  for (int group = 0; group < pools_->groups(); ++group) share_pages(pools_->pages(group), tables_[group]);
  if (slot_ != kNoSlot) pools_->slots().share(slot_);
}

Holdings::~Holdings() {
  for (int group = 0; group < std::ssize(tables_); ++group) {
    if (!tables_[group].empty()) keep_only(group, {});
  }
  settle_slot(false);
  if (slot_ != kNoSlot) pools_->slots().release(slot_);
}

void Holdings::swap(Holdings& other) noexcept {
  std::swap(pools_, other.pools_);
  tables_.swap(other.tables_);
  first_rows_.swap(other.first_rows_);
  std::swap(slot_, other.slot_);
  std::swap(slot_aside_, other.slot_aside_);
}

bool Holdings::owns(int group, size_t index) const {
  const std::vector<PageId>& table = tables_[group];
  return index < table.size() && table[index] != kNoPage && pools_->pages(group).holders(table[index]) == 1;
}

int Holdings::pages_to_claim(int group, RowSpan rows) const {
  if (rows.begin >= rows.end) return 0;
  int count = 0;
  for (int index = rows.begin / kPageRows; index * kPageRows < rows.end; ++index)
    count += !owns(group, index);
  return count;
}

void Holdings::claim(int group, RowSpan rows, StateCopier& copier) {
  if (rows.begin >= rows.end) return;
  std::vector<PageId>& table = tables_[group];
  CountedPool& pool = pools_->pages(group);
  table.resize(std::max<size_t>(table.size(), divide_up(rows.end, kPageRows)), kNoPage);
  for (int index = rows.begin / kPageRows; index * kPageRows < rows.end; ++index) {
    if (owns(group, index)) continue;
    PageId shared = std::exchange(table[index], pool.take());
    if (shared != kNoPage) copier.copy_page(group, shared, table[index]);
    release_page(pool, shared);
  }
}

PageId Holdings::hold(int group, int index, PageId page) {
  std::vector<PageId>& table = tables_[group];
  table.resize(std::max<size_t>(table.size(), index + 1), kNoPage);
  if (page != kNoPage) pools_->pages(group).share(page);
  return table[index] = page == kNoPage ? pools_->pages(group).take() : page;
}

void Holdings::claim_slot(StateCopier& copier) {
  if (!must_claim_slot()) return;
  const SlotId shared = std::exchange(slot_, pools_->slots().take());
  copier.copy_slot(shared, slot_);
  if (shared != kNoSlot) pools_->slots().release(shared);
}

void Holdings::try_slot(StateCopier& copier) {
  if (!pools_->has_blocks()) return;
  slot_aside_ = std::exchange(slot_, pools_->slots().take());
  copier.copy_slot(slot_aside_, slot_);
}

void Holdings::settle_slot(bool goes_back) noexcept {
  if (goes_back) std::swap(slot_, slot_aside_);
  if (slot_aside_ != kNoSlot) pools_->slots().release(std::exchange(slot_aside_, kNoSlot));
}

void Holdings::keep_only(int group, RowSpan rows) noexcept {
  std::vector<PageId>& table = tables_[group];
  CountedPool& pool = pools_->pages(group);
  for (const size_t kept = divide_up(rows.end, kPageRows); table.size() > kept; table.pop_back())
    release_page(pool, table.back());
  const size_t forgotten = std::min<size_t>(rows.begin / kPageRows, table.size());
  for (size_t index = 0; index < forgotten; ++index) release_page(pool, table[index]);
  first_rows_[group] = rows.begin;
}

void Holdings::share_fleeting_state(const Holdings& other) {
  // What may throw comes first.
  for (int group = 0; group < pools_->groups(); ++group) {
    if (pools_->retention(group).forgets()) tables_[group].reserve(other.tables_[group].size());
  }
  release_fleeting_state();
  for (int group = 0; group < pools_->groups(); ++group) {
    if (!pools_->retention(group).forgets()) continue;
    tables_[group] = other.tables_[group];
    share_pages(pools_->pages(group), tables_[group]);
    first_rows_[group] = other.first_rows_[group];
  }
  slot_ = other.slot_;
  if (slot_ != kNoSlot) pools_->slots().share(slot_);
}

void Holdings::release_fleeting_state() noexcept {
  for (int group = 0; group < pools_->groups(); ++group) {
    if (pools_->retention(group).forgets()) keep_only(group, {});
  }
  settle_slot(false);
  if (slot_ != kNoSlot) pools_->slots().release(std::exchange(slot_, kNoSlot));
}

void Holdings::reserve(int rows) {
  for (int group = 0; group < pools_->groups(); ++group) tables_[group].reserve(divide_up(rows, kPageRows));
}

}  // namespace suri
