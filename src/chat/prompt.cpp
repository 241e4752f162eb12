// The parts of chat_template.h that involve a tokenizer.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "chat/chat_template.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

std::vector<Token> encode_with_spans(const RenderedChat& chat, const Tokenizer& tokenizer, bool starts_text) {
  std::vector<ByteRange> literal;
  literal.reserve(chat.spans.size());
  for (const MessageSpan& span : chat.spans) literal.push_back(span.bytes);
  return tokenizer.encode(chat.text, {.add_special = false, .literal = literal, .starts_text = starts_text});
}

}  // namespace

void add_token_variables(Json& variables, const Tokenizer& tokenizer) {
  if (const auto bos = tokenizer.bos()) variables.emplace("bos_token", tokenizer.piece(*bos));
  if (const auto eos = tokenizer.eos()) variables.emplace("eos_token", tokenizer.piece(*eos));
}

std::vector<Token> encode_chat(const RenderedChat& chat, const Tokenizer& tokenizer) {
  std::vector<Token> tokens = encode_with_spans(chat, tokenizer, true);
  if (const auto bos = tokenizer.bos(); bos && tokenizer.adds_bos()) {
    tokens.erase(tokens.begin(),
                 std::find_if(tokens.begin(), tokens.end(), [&](Token token) { return token != *bos; }));
    tokens.insert(tokens.begin(), *bos);
  }
  return tokens;
}

std::vector<Token> encode_chat_sequel(const RenderedChat& chat, const Tokenizer& tokenizer) {
  return encode_with_spans(chat, tokenizer, false);
}

std::string_view without_added_bos(std::string_view prompt, const Tokenizer& tokenizer) {
  const std::string_view bos = tokenizer.adds_bos() ? tokenizer.piece(*tokenizer.bos()) : "";
  return prompt.substr(prompt.starts_with(bos) ? bos.size() : 0);
}

}  // namespace suri
