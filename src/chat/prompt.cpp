// The parts of chat_template.h that involve a tokenizer.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "chat/chat_template.h"
#include "text/tokenizer.h"

namespace suri {

void add_token_variables(Json& variables, const Tokenizer& tokenizer) {
  if (const auto bos = tokenizer.bos()) variables.emplace("bos_token", tokenizer.piece(*bos));
  if (const auto eos = tokenizer.eos()) variables.emplace("eos_token", tokenizer.piece(*eos));
}

RenderedChat ChatTemplate::render(std::span<const Message> messages, const Tokenizer& tokenizer) const {
  Json list = Json::array();
  for (const Message& message : messages)
    list.push_back({{"role", message.role}, {"content", message.content}});
  // transformers passes None for absent tools and documents, and templates test `tools is not none`.
  Json variables = {{"tools", nullptr}, {"documents", nullptr}, {"add_generation_prompt", true}};
  variables["messages"] = std::move(list);
  add_token_variables(variables, tokenizer);
  return render(variables);
}

std::vector<Token> encode_chat(const RenderedChat& chat, const Tokenizer& tokenizer) {
  std::vector<ByteRange> literal;
  literal.reserve(chat.spans.size());
  for (const MessageSpan& span : chat.spans) literal.push_back(span.bytes);
  std::vector<Token> tokens = tokenizer.encode(chat.text, {.add_special = false, .literal = literal});
  if (const auto bos = tokenizer.bos(); bos && tokenizer.adds_bos()) {
    tokens.erase(tokens.begin(),
                 std::find_if(tokens.begin(), tokens.end(), [&](Token token) { return token != *bos; }));
    tokens.insert(tokens.begin(), *bos);
  }
  return tokens;
}

}  // namespace suri
