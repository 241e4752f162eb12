#pragma once

#include "protocol/fields.h"
#include "text/tokenizer.h"

namespace suri {

// A model's tokens. It may have more than its tokenizer.
struct Lexicon {
  const Tokenizer& tokenizer;
  int size = 0;
};

// A text, tokens, a mix of both, or a list of any of these.
struct Prompt {
  std::vector<Token> tokens;
  std::optional<std::string> text;  // if that is all that was given
};
std::vector<Prompt> read_prompts(const Json& given, const std::string& field, const Lexicon& lexicon,
                                 const EncodeOptions& options = {});
Prompt read_prompt(const Json& given, const std::string& field, const Lexicon& lexicon,
                   const EncodeOptions& options);

void check_token(int token, const Lexicon& lexicon, const std::string& field);

}  // namespace suri
