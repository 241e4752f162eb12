#pragma once

#include "protocol/fields.h"
#include "text/prompt_size.h"
#include "text/tokenizer.h"

namespace suri {

// A model's tokens. It may have more than its tokenizer.
struct Lexicon {
  const Tokenizer& tokenizer;
  int size = 0;
  int context = kAnyContext;  // bounds the text of a prompt

  Lexicon within(int tokens) const { return {tokenizer, size, tokens}; }
};

// A picture as a request gives it.
struct PictureSource {
  std::string_view url;  // or a path, or bare Base64
  std::string field;
};

// Of a list of strings, which must outlive the result.
std::vector<PictureSource> read_picture_list(Fields& holder, std::string_view key);

// A text, tokens, a mix of both, or a list of any of these.
struct Prompt {
  std::vector<Token> tokens;
  std::optional<std::string> text;      // if that is all that was given
  std::vector<PictureSource> pictures;  // for the text's markers; with them, there are no tokens yet
};
enum class Pictures { kRefused, kTaken };  // in llama-server's form {prompt_string, multimodal_data}
std::vector<Prompt> read_prompts(const Json& given, const std::string& field, const Lexicon& lexicon,
                                 const EncodeOptions& options = {}, Pictures pictures = Pictures::kRefused);
Prompt read_prompt(const Json& given, const std::string& field, const Lexicon& lexicon,
                   const EncodeOptions& options, Pictures pictures = Pictures::kRefused);

size_t prompt_text_bytes(const Json& given);  // of a text, or of those among tokens

void check_picture_count(size_t count, const std::string& field);
void check_token_text(std::string_view text, const std::string& field);
void check_token(int token, const Lexicon& lexicon, const std::string& field);

}  // namespace suri
