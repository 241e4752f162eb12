#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/regex.h"
#include "text/vocabulary.h"

namespace suri {

// A part of the text that no token reaches out of. It is never empty.
struct Word {
  std::string_view text;
  bool starts_text = false;
};

using WordSink = std::function<void(Word)>;

// Cuts or respells a word, and passes the results on.
using WordStep = std::function<void(Word, const WordSink& next)>;

using PreTokenizer = std::vector<WordStep>;

namespace word_steps {

// What becomes of a match.
enum class Delimiter { kIsolated, kRemoved, kJoinsPrevious, kJoinsNext, kContiguous };

// `invert` swaps the matches with the text between them. Invalid UTF-8 is always kept, as its own word.
WordStep split(Regex pattern, Delimiter delimiter = Delimiter::kIsolated, bool invert = false);

WordStep split_at_whitespace();
WordStep split_at_punctuation(Delimiter delimiter = Delimiter::kIsolated);

enum class Prefix { kNever, kFirstWord, kEveryWord };

// Writes `mark` for each space, and before the words that `prefix` picks unless they start with it.
WordStep mark_spaces(std::string mark, Prefix prefix);

// Respells a word in the byte-level alphabet.
WordStep spell_bytes();

// Cuts before each U+2581 that no token could join to the byte before it. That changes no result, and
// turns a long text into words short enough to remember.
WordStep cut_between_tokens(const Vocabulary& vocabulary);

}  // namespace word_steps
}  // namespace suri
