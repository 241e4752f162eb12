#pragma once

#include <optional>
#include <string_view>

#include "constraint/token_mask.h"

namespace suri {

class Tokenizer;

// A vocabulary arranged for making masks. Immutable, and safe to share between threads.
//
// Nearly all tokens are made of whole, plain characters. Within most strings they are all allowed, which
// takes no search, so they have a trie of their own.
class TokenIndex {
 public:
  // In the order of a walk, each before its children.
  struct Node {
    uint8_t byte;
    uint32_t depth : 24;  // bytes before this one
    Token token;          // that ends here, or -1
    uint32_t after;       // the first node that is not below this one
  };
  using Trie = std::vector<Node>;

  // The tokenizer must outlive it.
  explicit TokenIndex(const Tokenizer& tokenizer);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Trie& plain_trie() const { return plain_trie_; }
  const Trie& line_trie() const { return line_trie_; }  // plain characters, then a control such as a line end
  const Trie& other_trie() const { return other_trie_; }
  size_t longest_piece() const { return longest_piece_; }

  const std::vector<Token>& endings() const { return endings_; }
  const std::vector<Token>& controls() const { return controls_; }  // but for the endings

  // That the text starts with, other than a control token.
  std::optional<Token> longest_token(std::string_view text) const;

  // The plain tokens of at most this many characters. The result may be `scratch`.
  const TokenMask& plain_up_to(uint32_t characters, TokenMask& scratch) const;

 private:
  struct LongToken {
    uint32_t characters;
    Token token;
  };

  Trie make_trie(std::vector<Token> tokens) const;

  const Tokenizer& tokenizer_;
  Trie plain_trie_;
  Trie line_trie_;
  Trie other_trie_;
  size_t longest_piece_ = 0;
  std::vector<Token> endings_;
  std::vector<Token> controls_;
  TokenMask plain_;
  std::vector<TokenMask> short_plain_;  // by the most characters
  std::vector<LongToken> long_plain_;   // the longest first
};

}  // namespace suri
