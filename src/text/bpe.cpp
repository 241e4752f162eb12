#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory_resource>
#include <utility>

#include "text/unicode.h"
#include "text/word_model.h"

namespace suri {
namespace {

// The symbols of one word while they are merged.
class SymbolChain {
 public:
  struct Symbol {
    Token token = kNoToken;
    uint32_t offset = 0;  // in the word
    uint32_t previous = 0;
    uint32_t next = 0;
    Token joined = kNoToken;  // what it would become with the next symbol
  };

  explicit SymbolChain(size_t word_size) : word_size_(word_size) { symbols_.reserve(word_size + 1); }

  bool ends_with(Token token) const { return !symbols_.empty() && symbols_.back().token == token; }

  void add(Token token, size_t offset) {
    const auto index = static_cast<uint32_t>(symbols_.size());
    symbols_.push_back({token, static_cast<uint32_t>(offset), index - 1, index + 1});
  }

  // Joins the pair of lowest rank, the leftmost among equals, until none is left. `find_rule(left, right,
  // end)` gives a Merges::Rule, and `emit(symbol, end)` gets the results; `end` is an offset in the word.
  template <class FindRule, class Emit>
  void merge(FindRule find_rule, Emit emit) {
    const auto count = static_cast<uint32_t>(symbols_.size());
    if (count == 0) return;
    add(kNoToken, word_size_);
    const auto rate = [&](uint32_t index) {
      Symbol& left = symbols_[index];
      if (left.next == count) return kNever;
      const Symbol& right = symbols_[left.next];
      const Merges::Rule rule = find_rule(left, right, symbols_[right.next].offset);
      left.joined = rule.result;
      return rule.result == kNoToken ? kNever : uint64_t{rule.rank} << 32 | index;
    };
    // A tournament, not a heap: it holds no stale pairs, and neighbours' updates share cache lines.
    std::pmr::vector<uint64_t> best(size_t{2} * count, &memory_);
    const auto update = [&](uint32_t index, uint64_t key) {
      for (size_t node = size_t{count} + index; node > 0 && best[node] != key; node /= 2) {
        best[node] = key;
        key = std::min(key, best[node ^ 1]);
      }
    };
    for (uint32_t i = 0; i < count; ++i) best[size_t{count} + i] = rate(i);
    for (size_t node = count - 1; node > 0; --node) best[node] = std::min(best[2 * node], best[2 * node + 1]);
    while (best[1] != kNever) {
      const auto index = static_cast<uint32_t>(best[1]);
      Symbol& left = symbols_[index];
      update(left.next, kNever);
      left.token = left.joined;
      left.next = symbols_[left.next].next;
      symbols_[left.next].previous = index;
      if (index > 0) update(left.previous, rate(left.previous));
      update(index, rate(index));
    }
    for (uint32_t i = 0; i != count; i = symbols_[i].next)
      emit(symbols_[i], symbols_[symbols_[i].next].offset);
  }

 private:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  size_t word_size_;
  std::array<std::byte, 4096> short_word_space_;
  std::pmr::monotonic_buffer_resource memory_{short_word_space_.data(), short_word_space_.size()};
  std::pmr::vector<Symbol> symbols_{&memory_};
};

class Bpe {
 public:
  Bpe(const Vocabulary& vocabulary, Merges merges, BpeOptions options)
      : vocabulary_(&vocabulary), merges_(std::move(merges)), options_(options), fallback_(vocabulary) {
    for (size_t byte = 0; byte < 256; ++byte)
      byte_tokens_[byte] = find(std::string(1, static_cast<char>(byte)));
  }

  void operator()(std::string_view word, std::vector<Token>& tokens) const {
    if (const Token whole = options_.ignore_merges ? find(word) : kNoToken; whole != kNoToken) {
      tokens.push_back(whole);
      return;
    }
    SymbolChain chain(word.size());
    for (size_t offset = 0; offset < word.size();) {
      const std::string_view unit =
          word.substr(offset, options_.byte_level ? 1 : decode_utf8(word.substr(offset)).size);
      const Token token = unit.size() == 1 ? byte_tokens_[static_cast<uint8_t>(unit[0])] : find(unit);
      if (token != kNoToken) {
        chain.add(token, offset);
      } else if (fallback_.covers(unit)) {
        for (const char byte : unit) chain.add(fallback_[byte], offset);
      } else if (options_.unknown != kNoToken &&
                 !(options_.fuse_unknown && chain.ends_with(options_.unknown))) {
        chain.add(options_.unknown, offset);
      }
      offset += unit.size();
    }
    chain.merge(
        [&](const auto& left, const auto& right, size_t /*end*/) {
          const Merges::Rule* rule = merges_.find(left.token, right.token);
          return rule != nullptr ? *rule : Merges::Rule{};
        },
        [&](const auto& symbol, size_t /*end*/) { tokens.push_back(symbol.token); });
  }

 private:
  Token find(std::string_view text) const {
    if (!options_.byte_level) return vocabulary_->find_text(text);
    std::string spelling;
    append_byte_characters(spelling, text);
    return vocabulary_->find_text(spelling);
  }

  const Vocabulary* vocabulary_;
  Merges merges_;
  BpeOptions options_;
  ByteFallback fallback_;
  std::array<Token, 256> byte_tokens_{};
};

// Higher scores get lower ranks, and equal scores equal ranks.
uint32_t rank_of_score(double score) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(score) + 0.0F);  // the sum turns -0 into 0
  return bits >> 31 != 0 ? bits : 0x7FFFFFFF - bits;
}

}  // namespace

bool Merges::add(const Vocabulary& vocabulary, std::string_view left, std::string_view right) {
  const Token first = vocabulary.find(left);
  const Token second = vocabulary.find(right);
  joined_.assign(left).append(right);
  // Tokens are mostly numbered in the order of their merges, and this guess saves a cache miss each.
  const bool is_next =
      vocabulary.contains(last_result_ + 1) && vocabulary.spelling(last_result_ + 1) == joined_;
  const Token result = last_result_ = is_next ? last_result_ + 1 : vocabulary.find(joined_);
  if (first == kNoToken || second == kNoToken || result == kNoToken) return false;
  if (vocabulary.is_text(result)) rules_.at(first, second) = {next_rank_++, result};
  return true;
}

bool Merges::add(const Vocabulary& vocabulary, std::string_view pair) {
  const size_t space = pair.find(' ', 1);
  return space != std::string_view::npos && add(vocabulary, pair.substr(0, space), pair.substr(space + 1));
}

WordModel make_bpe(const Vocabulary& vocabulary, Merges merges, BpeOptions options) {
  return Bpe(vocabulary, std::move(merges), options);
}

WordModel make_scored_bpe(const Vocabulary& vocabulary, const std::vector<double>& scores, Token unknown) {
  std::vector<uint32_t> ranks(scores.size());
  std::transform(scores.begin(), scores.end(), ranks.begin(), rank_of_score);
  return [&vocabulary, ranks = std::move(ranks), fallback = ByteFallback(vocabulary), unknown](
             std::string_view word, std::vector<Token>& tokens) {
    SymbolChain chain(word.size());
    for (size_t offset = 0; offset < word.size(); offset += decode_utf8(word.substr(offset)).size) {
      chain.add(kNoToken, offset);  // looked up at the end, if it is still alone
    }
    bool follows_unknown = false;
    chain.merge(
        [&](const auto& left, const auto& /*right*/, size_t end) {
          const Token token = vocabulary.find_text(word.substr(left.offset, end - left.offset));
          return token == kNoToken ? Merges::Rule{} : Merges::Rule{ranks[token], token};
        },
        [&](const auto& symbol, size_t end) {
          const std::string_view text = word.substr(symbol.offset, end - symbol.offset);
          const Token token = symbol.token != kNoToken ? symbol.token : vocabulary.find_text(text);
          const bool is_unknown = token == kNoToken && !fallback.covers(text);
          if (token != kNoToken) {
            tokens.push_back(token);
          } else if (!is_unknown) {
            for (const char byte : text) tokens.push_back(fallback[byte]);
          } else if (!follows_unknown && unknown != kNoToken) {
            tokens.push_back(unknown);
          }
          follows_unknown = is_unknown;
        });
  };
}

}  // namespace suri
