#pragma once

#include "constraint/constraint.h"
#include "support/errors.h"
#include "support/vocabulary.h"

namespace suri::testing {

using Strings = std::vector<std::string>;
using GrammarPointer = std::shared_ptr<const Grammar>;

// Pieces that cross every kind of border: of strings, numbers, characters and lengths.
inline const Tokenizer& small_tokenizer() {
  static const Tokenizer tokenizer = [] {
    Strings pieces = {
        "a",      "aaaaaaaaaaaaaaaaaaaa", "abababababababababababababababab", "true", "null", "\\u00e9",
        "<think>"};
    const Strings parts = {"a", "b", "1", "0",   "-", ".",  "\"", "\\", ",",
                           ":", "}", "]", "{\"", "▁", "\n", "é",  "海", "<"};
    for (const std::string& first : parts) {
      for (const std::string& second : parts)
        pieces.insert(pieces.end(), {first + second, first + second + "\","});
    }
    return tokenizer_with({"<|call|x>", "<|other|>"}, pieces);
  }();
  return tokenizer;
}

inline const TokenIndex& small_index() {
  static const TokenIndex index(small_tokenizer());
  return index;
}

inline GrammarPointer gbnf(const std::string& source, const Strings& triggers = {}) {
  return compile_constraint({Constraint::Kind::kGbnf, source, "test.gbnf", triggers}, small_tokenizer());
}
inline GrammarPointer regex(const std::string& source) {
  return compile_constraint({Constraint::Kind::kRegex, source, "--regex"}, small_tokenizer());
}
inline GrammarPointer schema(const std::string& source) {
  return compile_constraint({Constraint::Kind::kJsonSchema, source, "test.json"}, small_tokenizer());
}

inline void expect_verdicts(const GrammarPointer& grammar, const Strings& good, const Strings& bad) {
  for (const std::string& text : good) EXPECT_TRUE(accepts(*grammar, text)) << text.substr(0, 200);
  for (const std::string& text : bad) EXPECT_FALSE(accepts(*grammar, text)) << text.substr(0, 200);
}

}  // namespace suri::testing
