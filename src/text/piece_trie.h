#pragma once

#include <string_view>
#include <vector>

#include "text/time_budget.h"
#include "text/trie.h"
#include "text/vocabulary.h"

namespace suri {

// The spellings of those among a vocabulary's first `count` tokens that are text.
class PieceTrie {
 public:
  PieceTrie(const Vocabulary& vocabulary, Token count) : trie_(size_t{2} * count) {
    for (Token token = 0; token < count; ++token) {
      if (!vocabulary.is_text(token)) continue;
      int32_t node = Trie::kRoot;
      for (const char byte : vocabulary.spelling(token)) node = trie_.extend(node, byte);
      tokens_.resize(trie_.size(), kNoToken);
      tokens_[node] = token;
    }
  }

  // Calls `visit(token, length)` for each piece that the text starts with, the shortest first.
  template <class Visit>
  void for_each_start(std::string_view text, Visit visit) const {
    TimeBudget::note_step(1);
    int32_t node = Trie::kRoot;
    for (size_t at = 0; at < text.size() && (node = trie_.child(node, text[at])) != Trie::kRoot; ++at) {
      if (tokens_[node] != kNoToken) visit(tokens_[node], at + 1);
    }
  }

 private:
  Trie trie_;
  std::vector<Token> tokens_;  // by node
};

}  // namespace suri
