#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "text/time_budget.h"
#include "text/word_model.h"

namespace suri {

WordModel make_word_piece(const Vocabulary& vocabulary, WordPieceOptions options) {
  if (options.unknown == kNoToken)
    throw FormatError("WordPiece needs a token for unknown words, and there is none");
  size_t longest = 0;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    longest = std::max(longest, vocabulary.spelling(token).size());
  }
  return [&vocabulary, options = std::move(options), longest](std::string_view word,
                                                              std::vector<Token>& tokens) {
    const size_t characters = count_characters(word);
    const size_t first = tokens.size();
    std::string candidate;
    while (!word.empty() && characters <= options.max_characters) {
      const std::string& prefix = tokens.size() == first ? options.first_prefix : options.later_prefix;
      // In GGUF's spelling, a U+2581 inside a word would pass for the start of another.
      if (prefix.empty() && !options.first_prefix.empty() && word.starts_with(options.first_prefix)) break;
      candidate.assign(prefix).append(word.substr(0, longest));
      Token token = kNoToken;
      for (; candidate.size() > prefix.size(); candidate.pop_back()) {
        token = vocabulary.find_text(candidate);
        TimeBudget::note_step(token == kNoToken ? 0 : candidate.size() - prefix.size());
        if (token != kNoToken) break;
      }
      if (token == kNoToken) break;
      tokens.push_back(token);
      word.remove_prefix(candidate.size() - prefix.size());
    }
    if (word.empty()) return;
    tokens.resize(first);
    tokens.push_back(options.unknown);
  };
}

}  // namespace suri
