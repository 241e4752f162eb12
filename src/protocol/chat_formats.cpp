#include "protocol/chat_formats.h"

#include "base/error.h"

namespace suri {

ChatFormats::ChatFormats(const Checkpoint& checkpoint, const Tokenizer& tokenizer,
                         const std::optional<ChatTemplate>& given) {
  if (given) {
    usual_.emplace(*given, tokenizer);
    return;
  }
  try {
    const std::optional<ChatTemplate> usual = load_chat_template(checkpoint);
    const std::optional<ChatTemplate> for_tools = load_chat_template(checkpoint, true);
    is_made_up_ = !usual;
    if (for_tools && (!usual || for_tools->source() != usual->source()))
      for_tools_.emplace(*for_tools, tokenizer);
    usual_.emplace(usual ? *usual : chat_template_from("chatml", "the default template"), tokenizer);
  } catch (const Error& error) {
    refusal_ = error.what();
  }
}

const ChatFormat* ChatFormats::find(bool has_tools) const {
  if (!usual_) return nullptr;
  return has_tools && for_tools_ ? &*for_tools_ : &*usual_;
}

}  // namespace suri
