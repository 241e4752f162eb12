#include "backends/cpu/page_store.h"

#include <cstring>

#include "base/error.h"

namespace suri::cpu {
namespace {

template <class Element>
void store_column(const Element* source, size_t size, std::byte* page, int row) {
  Element* column = reinterpret_cast<Element*>(page) + row;
  for (size_t i = 0; i < size; ++i) column[i * kPageRows] = source[i];
}

}  // namespace

PageStore::PageStore(const StateLayout& layout, const Capacity& capacity)
    : key_type_(capacity.key_type), value_type_(capacity.value_type), groups_(layout.groups.size()) {
  for (const TensorType type : {key_type_, value_type_}) {
    if (type != TensorType::kF16 && type != TensorType::kF32) {
      throw UnsupportedError("the cache cannot have type {}", type_info(type).name);
    }
  }
  for (const RowState& rows : layout.rows) {
    const size_t key_bytes = kPageRows * row_bytes(key_type_, rows.key_size);
    const size_t head_bytes =
        key_bytes + kPageRows * row_bytes(value_type_, round_up(rows.value_size, kValuePadding));
    places_.push_back({rows, groups_[rows.group].page_bytes, key_bytes, head_bytes});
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

// Calls `visit(place, offset, size)` for each run of bytes that is contiguous both in the page and in the
// rows.
template <class Visit>
void PageStore::for_each_piece(StateId state, PageId page, int first, size_t bytes, Visit visit) const {
  const RowState& rows = places_[state].rows;
  const size_t element = row_bytes(key_type_, 1);
  const size_t value_bytes = stored_head_bytes(value_type_, rows.value_size);
  const size_t value_stride = row_bytes(value_type_, round_up(rows.value_size, kValuePadding));
  for (size_t offset = 0, row = first; offset < bytes; ++row) {
    for (int head = 0; head < rows.heads; ++head) {
      for (size_t i = 0; i < static_cast<size_t>(rows.key_size); ++i, offset += element) {
        visit(keys(state, page, head) + (i * kPageRows + row) * element, offset, element);
      }
    }
    for (int head = 0; head < rows.heads; ++head, offset += value_bytes) {
      visit(values(state, page, head) + row * value_stride, offset, value_bytes);
    }
  }
}

void PageStore::read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) const {
  for_each_piece(state, page, first, rows.size(), [&](std::byte* place, size_t offset, size_t size) {
    std::memcpy(&rows[offset], place, size);
  });
}

void PageStore::write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) const {
  for_each_piece(state, page, first, rows.size(), [&](std::byte* place, size_t offset, size_t size) {
    std::memcpy(place, &rows[offset], size);
  });
}

void PageStore::reserve() {
  for (Group& group : groups_) group.memory = MemoryRegion(group.pages * group.page_bytes, "the cache");
}

void PageStore::store(StateId state, PageId page, int row, const float* keys, const float* values,
                      const KernelTable& kernels, std::byte* workspace) const {
  const RowState& rows = places_[state].rows;
  const size_t value_row_bytes = row_bytes(value_type_, round_up(rows.value_size, kValuePadding));
  auto* halves = reinterpret_cast<uint16_t*>(workspace);
  for (int head = 0; head < rows.heads; ++head, keys += rows.key_size, values += rows.value_size) {
    if (key_type_ == TensorType::kF16) {
      kernels.to_halves(keys, halves, rows.key_size);
      store_column(halves, rows.key_size, this->keys(state, page, head), row);
    } else {
      store_column(keys, rows.key_size, this->keys(state, page, head), row);
    }
    std::byte* target = this->values(state, page, head) + row * value_row_bytes;
    if (value_type_ == TensorType::kF16) {
      kernels.to_halves(values, reinterpret_cast<uint16_t*>(target), rows.value_size);
    } else {
      std::memcpy(target, values, sizeof(float) * rows.value_size);
    }
  }
}

void PageStore::copy_page(int group, PageId from, PageId to) const {
  const size_t bytes = groups_[group].page_bytes;
  std::byte* base = groups_[group].memory.data();
  std::memcpy(base + to * bytes, base + from * bytes, bytes);
}

}  // namespace suri::cpu
