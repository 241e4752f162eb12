#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/hash.h"

namespace suri::constraint {

// Numbers lists from 0 in the order in which they first come, so that equal lists have equal numbers.
template <class T>
class Interner {
  static_assert(std::has_unique_object_representations_v<T>);

 public:
  Interner() { clear(); }

  uint32_t size() const { return static_cast<uint32_t>(hashes_.size()); }
  size_t elements() const { return elements_.size(); }
  size_t bytes() const { return elements_.size() * sizeof(T) + 20 * hashes_.size(); }

  // Lives until the next call of `number`.
  std::span<const T> operator[](uint32_t id) const {
    return {elements_.data() + starts_[id], elements_.data() + starts_[id + 1]};
  }

  uint32_t number(std::span<const T> list) {
    const auto hash = static_cast<uint32_t>(hash_bytes(list.data(), list.size_bytes()));
    size_t slot = hash & (slots_.size() - 1);
    for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      if (const uint32_t id = slots_[slot] - 1; hashes_[id] == hash && equal((*this)[id], list)) return id;
    }
    elements_.insert(elements_.end(), list.begin(), list.end());
    starts_.push_back(elements_.size());
    hashes_.push_back(hash);
    slots_[slot] = size();
    if (2 * hashes_.size() > slots_.size()) grow();
    return size() - 1;
  }

  // Whether the element, as a list of one, is new.
  bool insert(const T& element) {
    const uint32_t known = size();
    return number({&element, 1}) == known;
  }

  void clear() {
    elements_.clear();
    starts_.assign(1, 0);
    hashes_.clear();
    slots_.assign(32, 0);
  }

 private:
  static bool equal(std::span<const T> a, std::span<const T> b) {
    return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0);
  }

  void grow() {
    slots_.assign(4 * slots_.size(), 0);
    for (uint32_t id = 0; id < size(); ++id) {
      size_t slot = hashes_[id] & (slots_.size() - 1);
      while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = id + 1;
    }
  }

  std::vector<T> elements_;
  std::vector<size_t> starts_;
  std::vector<uint32_t> hashes_;
  std::vector<uint32_t> slots_;  // a number plus 1, or 0
};

}  // namespace suri::constraint
