#include "constraint/token_index.h"

#include <algorithm>

#include "base/utf8.h"
#include "constraint/languages/characters.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

constexpr uint32_t kShortLengths = 16;

// Drops the plain characters at the start, and counts them.
uint32_t skip_plain(std::string_view& piece) {
  uint32_t count = 0;
  for (; !piece.empty(); ++count) {
    const Utf8Char character = decode_utf8(piece);
    if (!character.valid || !constraint::Characters::plain().contains(character.code)) break;
    piece.remove_prefix(character.size);
  }
  return count;
}

}  // namespace

TokenIndex::TokenIndex(const Tokenizer& tokenizer)
    : tokenizer_(tokenizer), plain_(tokenizer.size()), short_plain_(kShortLengths, plain_) {
  std::vector<Token> plain;
  std::vector<Token> lines;
  std::vector<Token> others;
  for (Token token = 0; token < tokenizer.size(); ++token) {
    std::string_view piece = tokenizer.piece(token);
    longest_piece_ = std::max(longest_piece_, piece.size());
    if (tokenizer.ends_generation(token)) {
      endings_.push_back(token);
    } else if (tokenizer.is_control(token)) {
      controls_.push_back(token);
    } else if (const uint32_t count = skip_plain(piece); !piece.empty()) {
      (static_cast<uint8_t>(piece[0]) < ' ' ? lines : others).push_back(token);
    } else if (count > 0) {
      plain.push_back(token);
      plain_.add(token);
      count < kShortLengths ? short_plain_[count].add(token) : long_plain_.push_back({count, token});
    }
  }
  for (size_t count = 1; count < kShortLengths; ++count) short_plain_[count].add(short_plain_[count - 1]);
  std::ranges::sort(long_plain_, std::greater(), &LongToken::characters);
  plain_trie_ = make_trie(std::move(plain));
  line_trie_ = make_trie(std::move(lines));
  other_trie_ = make_trie(std::move(others));
}

std::optional<Token> TokenIndex::longest_token(std::string_view text) const {
  std::optional<Token> found;
  size_t longest = 0;
  for (const Trie* trie : {&plain_trie_, &line_trie_, &other_trie_}) {
    for (size_t at = 0, end = trie->size(), depth = 0; at < end && depth < text.size();) {
      const Node& node = (*trie)[at];
      if (node.byte != static_cast<uint8_t>(text[depth])) {
        at = node.after;
        continue;
      }
      end = node.after;
      ++at;
      if (++depth <= longest || node.token < 0) continue;
      longest = depth;
      found = node.token;
    }
  }
  return found;
}

// Tokens with the same bytes get a leaf each.
TokenIndex::Trie TokenIndex::make_trie(std::vector<Token> tokens) const {
  std::vector<std::pair<std::string_view, Token>> pieces(tokens.size());
  std::ranges::transform(tokens, pieces.begin(),
                         [&](Token token) { return std::pair(tokenizer_.piece(token), token); });
  std::ranges::sort(pieces);
  Trie trie;
  std::vector<size_t> path;
  const auto climb_to = [&](size_t depth) {
    for (; path.size() > depth; path.pop_back()) trie[path.back()].after = static_cast<uint32_t>(trie.size());
  };
  std::string_view last;
  for (const auto& [piece, token] : pieces) {
    climb_to(std::min<size_t>(std::ranges::mismatch(piece, last).in1 - piece.begin(), piece.size() - 1));
    while (path.size() < piece.size()) {
      trie.push_back({static_cast<uint8_t>(piece[path.size()]), static_cast<uint32_t>(path.size()), -1});
      path.push_back(trie.size() - 1);
    }
    trie.back().token = token;
    last = piece;
  }
  climb_to(0);
  return trie;
}

const TokenMask& TokenIndex::plain_up_to(uint32_t characters, TokenMask& scratch) const {
  if (characters < kShortLengths) return short_plain_[characters];
  if (long_plain_.empty() || characters >= long_plain_[0].characters) return plain_;
  scratch = plain_;
  for (auto longer = long_plain_.begin(); longer != long_plain_.end() && longer->characters > characters;
       ++longer)
    scratch.remove(longer->token);
  return scratch;
}

}  // namespace suri
