#include "backends/cpu/page_store.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/panels.h"

namespace suri::cpu {
namespace {

static_assert(kPageRows == kPanelRows);

size_t padded_head_size(const RowState& rows) {
  return round_up(std::max(rows.key_size, rows.value_size), kCacheBlock);
}

// Writes `stored_head_bytes`. `spare` has room for the padded head.
void to_stored_form(TensorType type, const float* head, int size, std::byte* stored,
                    const KernelTable& kernels, float* spare) {
  if (type == TensorType::kF16) return kernels.to_halves(head, reinterpret_cast<uint16_t*>(stored), size);
  const size_t padded = round_up(size, type_info(type).block_size);
  std::fill(std::copy_n(head, size, spare), spare + padded, 0.0F);
  encode(type, {spare, padded}, stored);
}

}  // namespace

PageStore::PageStore(const StateLayout& layout, const Capacity& capacity)
    : key_type_(capacity.key_type), value_type_(capacity.value_type), groups_(layout.groups.size()) {
  check_cache_types(capacity);
  for (const RowState& rows : layout.rows) {
    const int key_columns = round_up(rows.key_size, type_info(key_type_).block_size);
    const size_t value_stride = stored_head_bytes(value_type_, round_up(rows.value_size, kValuePadding));
    const size_t key_bytes = kPageRows * row_bytes(key_type_, key_columns);
    const size_t head_bytes = key_bytes + kPageRows * value_stride;
    places_.push_back(
        {rows, groups_[rows.group].page_bytes, key_columns, value_stride, key_bytes, head_bytes});
    groups_[rows.group].page_bytes += rows.heads * head_bytes;
  }
  for (size_t index = 0; index < groups_.size(); ++index) {
    Group& group = groups_[index];
    group.pages = capacity.pages[index];
    // Or one head's pages would all fall into the same sets of the second-level cache.
    if (group.page_bytes >= 1 << 19 && group.page_bytes % (1 << 15) == 0) group.page_bytes += 1 << 14;
  }
}

size_t PageStore::bytes() const {
  size_t total = 0;
  for (const Group& group : groups_) total += group.pages * group.page_bytes;
  return total;
}

std::vector<size_t> PageStore::page_bytes() const {
  std::vector<size_t> sizes(groups_.size());
  for (size_t group = 0; group < sizes.size(); ++group) sizes[group] = groups_[group].page_bytes;
  return sizes;
}

// Calls `visit_keys(panel, row, offset)` and `visit_values(place, offset, size)` with each head's offset in
// `bytes` of whole rows. It goes head by head, so that a panel stays in the first-level cache.
template <class Keys, class Values>
void PageStore::for_each_head(StateId state, PageId page, int first, size_t bytes, Keys visit_keys,
                              Values visit_values) const {
  const RowState& rows = places_[state].rows;
  const size_t key_bytes = stored_head_bytes(key_type_, rows.key_size);
  const size_t value_bytes = stored_head_bytes(value_type_, rows.value_size);
  const size_t stride = stored_row_bytes(rows, key_type_, value_type_);
  for (int head = 0; head < rows.heads; ++head) {
    int row = first;
    for (size_t offset = 0; offset < bytes; offset += stride, ++row) {
      visit_keys(keys(state, page, head), row, offset + head * key_bytes);
      visit_values(values(state, page, head) + row * places_[state].value_stride,
                   offset + rows.heads * key_bytes + head * value_bytes, value_bytes);
    }
  }
}

void PageStore::read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) const {
  const auto read_keys = [&](const std::byte* panel, int row, size_t offset) {
    unpack_row(key_type_, places_[state].key_columns, panel, row, &rows[offset]);
  };
  const auto read_values = [&](const std::byte* place, size_t offset, size_t size) {
    std::memcpy(&rows[offset], place, size);
  };
  for_each_head(state, page, first, rows.size(), read_keys, read_values);
}

void PageStore::write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) const {
  const auto write_keys = [&](std::byte* panel, int row, size_t offset) {
    pack_row(key_type_, places_[state].key_columns, &rows[offset], row, panel);
  };
  const auto write_values = [&](std::byte* place, size_t offset, size_t size) {
    std::memcpy(place, &rows[offset], size);
  };
  for_each_head(state, page, first, rows.size(), write_keys, write_values);
}

void PageStore::reserve() {
  for (Group& group : groups_) group.memory = MemoryRegion(group.pages * group.page_bytes, "the cache");
}

// A padded head as floats, and then in its stored form.
size_t PageStore::store_workspace_bytes(const RowState& rows) {
  return 2 * sizeof(float) * padded_head_size(rows);
}

void PageStore::store(StateId state, PageId page, int row, const float* keys, const float* values,
                      const KernelTable& kernels, std::byte* workspace) const {
  const Place& place = places_[state];
  const RowState& rows = place.rows;
  auto* spare = reinterpret_cast<float*>(workspace);
  std::byte* stored_key = workspace + sizeof(float) * padded_head_size(rows);
  for (int head = 0; head < rows.heads; ++head, keys += rows.key_size, values += rows.value_size) {
    to_stored_form(key_type_, keys, rows.key_size, stored_key, kernels, spare);
    pack_row(key_type_, place.key_columns, stored_key, row, this->keys(state, page, head));
    to_stored_form(value_type_, values, rows.value_size,
                   this->values(state, page, head) + row * place.value_stride, kernels, spare);
  }
}

void PageStore::copy_page(int group, PageId from, PageId to) const {
  const size_t bytes = groups_[group].page_bytes;
  std::byte* base = groups_[group].memory.data();
  if (bytes == 0) return;  // its layers are on other devices
  std::memcpy(base + to * bytes, base + from * bytes, bytes);
}

}  // namespace suri::cpu
