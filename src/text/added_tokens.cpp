#include "text/added_tokens.h"

#include <algorithm>
#include <utility>

#include "text/time_budget.h"
#include "text/unicode.h"

namespace suri {
namespace {

bool stands_alone(std::string_view text, ByteRange range) {
  return (range.begin == 0 || !is_word_character(decode_last_utf8(text.substr(0, range.begin)).code)) &&
         (range.end == text.size() || !is_word_character(decode_utf8(text.substr(range.end)).code));
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)), nodes_(1) {
  // All spellings grow one byte at a time, so that a node's fallback is complete before the node is made.
  struct Growing {
    int32_t entry;
    int32_t node;
  };
  std::vector<Growing> growing;
  for (int32_t entry = 0; entry < std::ssize(tokens_); ++entry) {
    if (tokens_[entry].spelling.empty()) continue;
    has_control_ |= tokens_[entry].is_control;
    growing.push_back({entry, Trie::kRoot});
    ends_token_[static_cast<uint8_t>(tokens_[entry].spelling.back())] = true;
  }
  for (size_t depth = 1; !growing.empty(); ++depth) {
    for (Growing& item : growing) {
      const std::string& spelling = tokens_[item.entry].spelling;
      const char byte = spelling[spelling.size() - depth];
      const int32_t parent = std::exchange(item.node, trie_.extend(item.node, byte));
      if (item.node == std::ssize(nodes_)) {
        const int32_t fallback = parent == Trie::kRoot ? Trie::kRoot : advance(nodes_[parent].fallback, byte);
        nodes_.push_back({.fallback = fallback, .longest = nodes_[fallback].longest});
      }
      if (depth < spelling.size()) continue;
      nodes_[item.node].entry = item.entry;
      nodes_[item.node].longest = item.node;
    }
    std::erase_if(growing, [&](const Growing& item) { return tokens_[item.entry].spelling.size() == depth; });
  }
}

int32_t AddedTokenFinder::advance(int32_t node, char byte) const {
  for (;; node = nodes_[node].fallback) {
    const int32_t child = trie_.child(node, byte);
    if (child != Trie::kRoot || node == Trie::kRoot) return child;
  }
}

std::vector<AddedTokenFinder::Match> AddedTokenFinder::find(std::string_view text,
                                                            std::span<const ByteRange> literal) const {
  if (tokens_.empty()) return {};
  std::vector<std::pair<size_t, int32_t>> starts;  // an offset and its longest node, last first
  int32_t state = Trie::kRoot;
  for (size_t offset = text.size(); offset-- > 0;) {
    if (state == Trie::kRoot && !ends_token_[static_cast<uint8_t>(text[offset])]) continue;
    state = advance(state, text[offset]);
    if (nodes_[state].longest != Trie::kRoot) starts.emplace_back(offset, nodes_[state].longest);
  }

  std::vector<Match> matches;
  size_t passed = 0;
  for (; !starts.empty(); starts.pop_back()) {
    auto [begin, node] = starts.back();
    if (begin < passed) continue;
    TimeBudget::note_step(1);
    while (!literal.empty() && literal[0].end <= begin) literal = literal.subspan(1);
    for (; node != Trie::kRoot; node = nodes_[nodes_[node].fallback].longest) {
      TimeBudget::note_step(0);
      const AddedToken& added = tokens_[nodes_[node].entry];
      ByteRange range{begin, begin + added.spelling.size()};
      if (added.is_control && !literal.empty() && literal[0].begin < range.end) continue;
      passed = range.end;
      if (added.single_word && !stands_alone(text, range)) break;
      const size_t floor = matches.empty() ? 0 : matches.back().range.end;
      if (added.strips_left) range.begin -= trailing_whitespace(text.substr(floor, begin - floor));
      if (added.strips_right) range.end += leading_whitespace(text.substr(range.end));
      passed = range.end;
      matches.push_back({range, added.token});
      break;
    }
  }
  return matches;
}

}  // namespace suri
