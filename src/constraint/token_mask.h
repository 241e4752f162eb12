#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/types.h"

namespace suri {

// A set of the tokens of a vocabulary.
class TokenMask {
 public:
  explicit TokenMask(int tokens = 0) : words_(divide_up(tokens, 64)) {}

  bool contains(Token token) const {
    return static_cast<size_t>(token) / 64 < words_.size() && (words_[token / 64] >> token % 64 & 1) != 0;
  }
  void add(Token token) { words_[token / 64] |= uint64_t{1} << token % 64; }
  void remove(Token token) { words_[token / 64] &= ~(uint64_t{1} << token % 64); }

  bool empty() const;
  void clear();
  size_t bytes() const { return sizeof(uint64_t) * words_.size(); }

  // Adds the tokens that are in both.
  void add_common(const TokenMask& a, const TokenMask& b);
  void add(const TokenMask& other) { add_common(other, other); }

  // Gives every other token the logit minus infinity.
  void apply(std::span<float> logits) const;

 private:
  std::vector<uint64_t> words_;
};

}  // namespace suri
