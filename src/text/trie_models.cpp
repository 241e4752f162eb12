// The models that look pieces up in a trie of the raw text.
#include <algorithm>
#include <cmath>

#include "base/utf8.h"
#include "text/piece_trie.h"
#include "text/word_model.h"

namespace suri {
namespace {

struct PieceChoice {
  Token token = kNoToken;
  uint32_t length = 1;
  int64_t score = 0;  // of the text from here on
};

}  // namespace

WordModel make_longest_match(const Vocabulary& vocabulary, Token unknown) {
  return [trie = PieceTrie(vocabulary, vocabulary.size()), unknown](std::string_view word,
                                                                    std::vector<Token>& tokens) {
    while (!word.empty()) {
      PieceChoice best{unknown};
      trie.for_each_start(word, [&](Token token, uint32_t length) { best = {token, length}; });
      if (best.token != kNoToken) tokens.push_back(best.token);
      word.remove_prefix(best.length);
    }
  };
}

WordModel make_backward_unigram(const Vocabulary& vocabulary, const std::vector<double>& scores) {
  constexpr double kScoreUnits = 1e4;
  constexpr int64_t kUnknownScore = -10000000;
  std::vector<int64_t> whole(scores.size());
  for (size_t token = 0; token < scores.size(); ++token)
    whole[token] = std::llround(std::clamp(scores[token], -1e5, 1e5) * kScoreUnits);
  return [trie = PieceTrie(vocabulary, vocabulary.size()), bytes = ByteFallback(vocabulary), whole](
             std::string_view word, std::vector<Token>& tokens) {
    std::vector<PieceChoice> best(word.size() + 1);
    for (size_t at = word.size(); at-- > 0;) {
      const auto size = static_cast<uint32_t>(decode_utf8(word.substr(at)).size);
      best[at] = {kNoToken, size, best[at + size].score + kUnknownScore};
      trie.for_each_start(word.substr(at), [&](Token token, uint32_t length) {
        const int64_t score = best[at + length].score + whole[token];
        if (score >= best[at].score) best[at] = {token, length, score};
      });
    }
    for (size_t at = 0; at < word.size(); at += best[at].length) {
      const std::string_view piece = word.substr(at, best[at].length);
      if (best[at].token != kNoToken) {
        tokens.push_back(best[at].token);
      } else if (bytes.covers(piece)) {
        for (const char byte : piece) tokens.push_back(bytes[byte]);
      }
    }
  };
}

}  // namespace suri
