#pragma once

#include <map>
#include <span>
#include <vector>

#include "graph/backend.h"

namespace suri::reference {

// Rows in their stored form and blocks as floats, each made when it is first touched.
class State {
 public:
  State(const StateLayout& layout, const Capacity& capacity)
      : layout_(layout), key_type_(capacity.key_type), value_type_(capacity.value_type) {}

  // One head of the row at `index`.
  std::vector<float> key(StateId state, const Range& range, int index, int head);
  std::vector<float> value(StateId state, const Range& range, int index, int head);

  void store(StateId state, const Range& range, int index, std::span<const float> keys,
             std::span<const float> values);

  // The rows of a page from `first` on.
  std::span<std::byte> rows(StateId state, PageId page, int first);

  std::span<float> block(BlockId block, SlotId slot);

  void copy_page(int group, PageId from, PageId to);
  void copy_slot(SlotId from, SlotId to);

 private:
  std::byte* key_bytes(StateId state, const Range& range, int index, int head);
  std::byte* value_bytes(StateId state, const Range& range, int index, int head);

  const StateLayout& layout_;
  TensorType key_type_;
  TensorType value_type_;
  std::map<std::pair<StateId, PageId>, std::vector<std::byte>> pages_;
  std::map<std::pair<BlockId, SlotId>, std::vector<float>> blocks_;
};

}  // namespace suri::reference
