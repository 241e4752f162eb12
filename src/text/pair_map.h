#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/hash.h"

namespace suri {

// A flat hash table whose keys are two integers, neither negative.
template <class Value>
class PairMap {
 public:
  explicit PairMap(size_t expected = 0) : slots_(std::bit_ceil(expected + expected / 2 + 8)) {}

  const Value* find(int32_t first, int32_t second) const {
    const Slot& slot = slots_[locate(first, second)];
    return slot.first < 0 ? nullptr : &slot.value;
  }

  // Adds a zero value if the key is new.
  Value& at(int32_t first, int32_t second) {
    if (size_ * 4 >= slots_.size() * 3) grow();
    Slot& slot = slots_[locate(first, second)];
    size_ += slot.first < 0;
    slot.first = first;
    slot.second = second;
    return slot.value;
  }

 private:
  struct Slot {
    int32_t first = -1;
    int32_t second = -1;
    Value value{};
  };

  size_t locate(int32_t first, int32_t second) const {
    const uint64_t key = static_cast<uint64_t>(first) << 32 | static_cast<uint32_t>(second);
    size_t index = (key ^ seed_) * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(slots_.size()));
    while (slots_[index].first >= 0 && (slots_[index].first != first || slots_[index].second != second)) {
      index = (index + 1) & (slots_.size() - 1);
    }
    return index;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (slot.first >= 0) slots_[locate(slot.first, slot.second)] = slot;
    }
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
  uint64_t seed_ = table_seed();
};

}  // namespace suri
