#pragma once

#include <string>
#include <string_view>

#include "text/tokenizer.h"

namespace suri {

struct DecodeOptions {
  bool show_control = false;   // spell control tokens out
  bool starts_text = true;     // drop the space that the tokenizer puts before a text's first word
  std::vector<Token> spelled;  // control tokens to spell out in any case
};

// Turns tokens into text as they come. What it returns is valid UTF-8, and lives until the next call.
class Detokenizer {
 public:
  explicit Detokenizer(const Tokenizer& tokenizer, DecodeOptions options = {});

  // Holds back the start of a character until the rest arrives. Invalid bytes become U+FFFD.
  std::string_view push(Token token);
  std::string_view finish();

  // Whether the next token would lose a space at its start.
  bool drops_space() const;
  bool is_mid_character() const { return !pending_.empty(); }

 private:
  const Tokenizer* tokenizer_;
  DecodeOptions options_;
  std::string pending_;
  std::string ready_;
};

std::string detokenize(const Tokenizer& tokenizer, std::span<const Token> tokens, DecodeOptions options);

}  // namespace suri
