#pragma once

#include <cstdint>

#include "text/pair_map.h"

namespace suri {

// A tree of bytes whose nodes are numbered from 0, the root.
class Trie {
 public:
  static constexpr int32_t kRoot = 0;

  explicit Trie(size_t expected_nodes = 0) : edges_(expected_nodes) {}

  int32_t size() const { return size_; }

  // kRoot if there is no such child.
  int32_t child(int32_t node, char byte) const {
    const int32_t* found = edges_.find(node, static_cast<uint8_t>(byte));
    return found != nullptr ? *found : kRoot;
  }

  // The child, which is made if need be.
  int32_t extend(int32_t node, char byte) {
    int32_t& found = edges_.at(node, static_cast<uint8_t>(byte));
    if (found == kRoot) found = size_++;
    return found;
  }

 private:
  PairMap<int32_t> edges_;
  int32_t size_ = 1;
};

}  // namespace suri
