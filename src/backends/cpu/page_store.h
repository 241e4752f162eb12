#pragma once

#include <vector>

#include "backends/cpu/kernel_table.h"
#include "base/memory_region.h"
#include "graph/backend.h"

namespace suri::cpu {

// The pages of keys and values. A group's page holds, for each layer and head, the keys as a panel and
// then the values as [kPageRows][padded value_size]. Quantized heads are padded to whole blocks.
// Constructing only lays them out; `reserve` maps the memory, which is touched only when used.
class PageStore {
 public:
  PageStore(const StateLayout& layout, const Capacity& capacity);

  size_t bytes() const;
  std::vector<size_t> page_bytes() const;
  void reserve();

  TensorType key_type() const { return key_type_; }
  TensorType value_type() const { return value_type_; }

  std::byte* keys(StateId state, PageId page, int head) const {
    const Place& place = places_[state];
    const Group& group = groups_[place.rows.group];
    return group.memory.data() + page * group.page_bytes + place.offset + head * place.head_bytes;
  }

  std::byte* values(StateId state, PageId page, int head) const {
    return keys(state, page, head) + places_[state].key_bytes;
  }

  // Writes all the heads of one row.
  static size_t store_workspace_bytes(const RowState& rows);
  void store(StateId state, PageId page, int row, const float* keys, const float* values,
             const KernelTable& kernels, std::byte* workspace) const;

  void copy_page(int group, PageId from, PageId to) const;
  void read_rows(StateId state, PageId page, int first, std::span<std::byte> rows) const;
  void write_rows(StateId state, PageId page, int first, std::span<const std::byte> rows) const;

 private:
  struct Place {
    RowState rows;
    size_t offset;        // in the group's page
    int key_columns;      // padded
    size_t value_stride;  // bytes from one row of a head to the next
    size_t key_bytes;     // of one head
    size_t head_bytes;
  };

  struct Group {
    size_t page_bytes = 0;
    size_t pages = 0;
    MemoryRegion memory;
  };

  template <class Keys, class Values>
  void for_each_head(StateId state, PageId page, int first, size_t bytes, Keys visit_keys,
                     Values visit_values) const;

  TensorType key_type_;
  TensorType value_type_;
  std::vector<Place> places_;
  std::vector<Group> groups_;
};

}  // namespace suri::cpu
