#pragma once

#include <map>
#include <span>
#include <vector>

#include "graph/backend.h"

namespace suri::reference {

// The state as floats, each rounded as the cache's type would round it.
class State {
 public:
  struct Row {
    std::vector<float> keys;
    std::vector<float> values;
  };

  State(const StateLayout& layout, const Capacity& capacity)
      : layout_(layout), key_type_(capacity.key_type), value_type_(capacity.value_type) {}

  const Row& row(StateId state, const Range& range, int index) const;
  void store(StateId state, const Range& range, int index, std::span<const float> keys,
             std::span<const float> values);
  void copy_page(int group, PageId from, PageId to);

 private:
  using Page = std::array<Row, kPageRows>;

  std::pair<StateId, PageId> page_key(StateId state, const Range& range, int index) const;

  const StateLayout& layout_;
  TensorType key_type_;
  TensorType value_type_;
  std::map<std::pair<StateId, PageId>, Page> pages_;
};

}  // namespace suri::reference
