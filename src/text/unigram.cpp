#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "text/piece_trie.h"
#include "text/word_model.h"

namespace suri {
namespace {

// How far below the worst token an unknown character scores.
constexpr double kUnknownPenalty = 10;

class Unigram {
 public:
  Unigram(const Vocabulary& vocabulary, std::vector<double> scores, Token unknown)
      : pieces_(vocabulary, static_cast<Token>(scores.size())),
        scores_(std::move(scores)),
        fallback_(vocabulary),
        unknown_(unknown) {
    double lowest = 0;
    for (Token token = 0; token < std::ssize(scores_); ++token) {
      if (vocabulary.is_text(token)) lowest = std::min(lowest, scores_[token]);
    }
    unknown_score_ = lowest - kUnknownPenalty;
  }

  void operator()(std::string_view word, std::vector<Token>& tokens) const {
    const std::vector<Path> best = find_paths(word);
    const auto first = std::ssize(tokens);
    for (size_t end = word.size(); end > 0;) {
      size_t begin = end - best[end].size;
      if (best[end].token != kNoToken) {
        tokens.push_back(best[end].token);
      } else {
        while (begin > 0 && best[begin].token == kNoToken) begin -= best[begin].size;
        append_unknown_reversed(word.substr(begin, end - begin), tokens);
      }
      end = begin;
    }
    std::reverse(tokens.begin() + first, tokens.end());
  }

 private:
  // The best split of a word's start, by its last token.
  struct Path {
    double score = 0;
    Token token = kNoToken;
    uint32_t size = 0;  // bytes; 0 until a split is found
  };

  std::vector<Path> find_paths(std::string_view word) const {
    std::vector<Path> best(word.size() + 1);
    for (size_t begin = 0; begin < word.size();) {
      const auto offer = [&](size_t size, Token token, double score) {
        Path& path = best[begin + size];
        score += best[begin].score;
        if (path.size == 0 || score > path.score) path = {score, token, static_cast<uint32_t>(size)};
      };
      const size_t character = decode_utf8(word.substr(begin)).size;
      bool is_known = false;
      pieces_.for_each_start(word.substr(begin), [&](Token token, size_t size) {
        offer(size, token, scores_[token]);
        is_known |= size == character;
      });
      if (!is_known) offer(character, kNoToken, unknown_score_);
      begin += character;
    }
    return best;
  }

  void append_unknown_reversed(std::string_view text, std::vector<Token>& tokens) const {
    if (fallback_.covers(text)) {
      for (size_t i = text.size(); i-- > 0;) tokens.push_back(fallback_[text[i]]);
    } else if (unknown_ != kNoToken) {
      tokens.push_back(unknown_);
    } else {
      throw ArgumentError("the vocabulary cannot spell {}, and has no token for unknown text", quote(text));
    }
  }

  PieceTrie pieces_;
  std::vector<double> scores_;
  ByteFallback fallback_;
  Token unknown_;
  double unknown_score_ = 0;
};

}  // namespace

WordModel make_unigram(const Vocabulary& vocabulary, std::vector<double> scores, Token unknown) {
  return Unigram(vocabulary, std::move(scores), unknown);
}

}  // namespace suri
