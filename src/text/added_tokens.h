#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "text/trie.h"

namespace suri {

// A token that is found by its spelling, before the text is cut into words.
struct AddedToken {
  Token token = 0;
  std::string spelling;
  bool is_control = false;
  bool strips_left = false;  // it swallows the white space on that side
  bool strips_right = false;
  bool single_word = false;  // not inside a word
  bool normalized = false;   // found after the normalizer has run
};

// Finds added tokens in time linear in the text: the leftmost first, and there the longest.
class AddedTokenFinder {
 public:
  struct Match {
    ByteRange range;
    Token token = 0;
  };

  AddedTokenFinder() = default;
  explicit AddedTokenFinder(std::vector<AddedToken> tokens);

  bool has_control() const { return has_control_; }

  // Control tokens that overlap one of `literal`, which are sorted, disjoint and not empty, are passed over.
  std::vector<Match> find(std::string_view text, std::span<const ByteRange> literal) const;

 private:
  // An Aho-Corasick automaton over reversed spellings. Run from the end of a text, it knows at each byte
  // which tokens start there.
  struct Node {
    int32_t entry = -1;    // the index in tokens_ of the spelling that ends here
    int32_t fallback = 0;  // the node of the longest proper suffix
    int32_t longest = 0;   // the first node with an entry along the fallbacks, this one included
  };

  int32_t advance(int32_t node, char byte) const;

  std::vector<AddedToken> tokens_;
  Trie trie_;
  std::vector<Node> nodes_;
  std::array<bool, 256> ends_token_{};
  bool has_control_ = false;
};

}  // namespace suri
