#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/pair_map.h"
#include "text/vocabulary.h"

namespace suri {

// Appends the tokens of one word. It refers to the vocabulary that it was made from, and never turns a
// spelling into a control token.
using WordModel = std::function<void(std::string_view word, std::vector<Token>& tokens)>;

// Which neighbouring tokens join, and in what order.
class Merges {
 public:
  struct Rule {
    uint32_t rank = 0;  // lowest first
    Token result = kNoToken;
  };

  explicit Merges(size_t expected) : rules_(expected) {}

  // Gives the next rank to a pair of spellings. Returns false if either, or their sum, is not a token.
  bool add(const Vocabulary& vocabulary, std::string_view left, std::string_view right);

  // The same for two spellings with a space between.
  bool add(const Vocabulary& vocabulary, std::string_view pair);

  const Rule* find(Token left, Token right) const { return rules_.find(left, right); }

 private:
  PairMap<Rule> rules_;
  uint32_t next_rank_ = 0;
  Token last_result_ = kNoToken;
  std::string joined_;
};

struct BpeOptions {
  bool byte_level = false;     // words arrive as bytes, and the vocabulary is in the byte-level alphabet
  bool ignore_merges = false;  // a word that is a token is that token
  Token unknown = kNoToken;    // without one, a character that has no token is dropped
  bool fuse_unknown = false;
};

// Byte-pair encoding by a list of merges.
WordModel make_bpe(const Vocabulary& vocabulary, Merges merges, BpeOptions options);

// SentencePiece's byte-pair encoding: any neighbours that spell a token join, the highest score first.
WordModel make_scored_bpe(const Vocabulary& vocabulary, const std::vector<double>& scores, Token unknown);

// The split with the highest sum of scores.
WordModel make_unigram(const Vocabulary& vocabulary, std::vector<double> scores, Token unknown);

// PLaMo's: the same on scores that are rounded to four places. Of equal splits, that with the longer first
// piece wins, and a character without a piece becomes bytes.
WordModel make_backward_unigram(const Vocabulary& vocabulary, const std::vector<double>& scores);

// RWKV's: at each point, the longest token.
WordModel make_longest_match(const Vocabulary& vocabulary, Token unknown);

struct WordPieceOptions {
  std::string first_prefix;  // of a word's first token
  std::string later_prefix;  // of the others
  Token unknown = kNoToken;
  size_t max_characters = 100;  // a longer word is unknown
};

// The longest token first.
WordModel make_word_piece(const Vocabulary& vocabulary, WordPieceOptions options);

}  // namespace suri
