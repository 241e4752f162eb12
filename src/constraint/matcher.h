#pragma once

#include <memory>
#include <unordered_map>

#include "constraint/automaton.h"
#include "constraint/token_index.h"

namespace suri {

// Follows one reply through a grammar, and says which tokens may come next.
class Matcher {
 public:
  // What it has learnt is forgotten when that passes this size, or twice what the reply itself needs.
  static constexpr size_t kCacheBytes = size_t{32} << 20;

  // The grammar and the index must outlive it. With `drops_space`, a space at the very start is no part of
  // the text. Throws ArgumentError if the grammar's prefix does not fit it.
  Matcher(const Grammar& grammar, const TokenIndex& index, bool drops_space = false,
          size_t cache_bytes = kCacheBytes);

  // Holds the tokens that end a reply if it is complete. Lives until the next call.
  const TokenMask& allowed();

  // Back to the start, keeping what it has learnt.
  void rewind();

  // For a token that is allowed.
  void accept(Token token);

  // Adds the text that must come next, as the longest tokens that spell it. The model may spell it otherwise.
  void find_forced_tokens(std::vector<Token>& tokens);

  bool is_complete() const { return automaton_->can_end(state_); }

 private:
  using State = constraint::Automaton::State;
  using Masks = std::unordered_map<State, TokenMask>;

  void restart();
  void advance(Token token);
  void watch_for_marker(std::string_view text);
  bool is_spelled(Token token) const;
  size_t bytes() const;
  std::optional<uint8_t> only_byte(State state);
  size_t walk(const TokenIndex::Trie& trie, State state, TokenMask& mask);
  size_t add_text_tokens();
  void add_whole_tokens();

  const Grammar& grammar_;
  const TokenIndex& index_;
  bool looks_ahead_ = true;
  const bool drops_first_space_;
  size_t cache_bytes_;
  std::vector<Token> accepted_;

  std::unique_ptr<constraint::Automaton> automaton_;
  State state_ = 0;
  bool drops_space_ = false;
  std::optional<std::string> start_;  // of the text, while it may be the marker
  Masks masks_;                       // those that took long
  Masks plain_masks_;                 // of the states of plain views
  TokenMask mask_;
  bool mask_is_current_ = false;
  TokenMask scratch_;
  std::vector<State> path_;
  std::vector<constraint::Automaton::View> views_;
};

}  // namespace suri
