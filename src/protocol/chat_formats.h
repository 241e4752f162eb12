#pragma once

#include "chat/chat_format.h"

namespace suri {

// A model's ways to chat. A template of its own that cannot be read spoils only the chats.
class ChatFormats {
 public:
  // `given` takes the place of the model's templates. The tokenizer must outlive it.
  ChatFormats(const Checkpoint& checkpoint, const Tokenizer& tokenizer,
              const std::optional<ChatTemplate>& given);

  bool is_made_up() const { return is_made_up_; }  // the model has no template, so it is chatml
  bool has_one_for_tools() const { return for_tools_.has_value(); }
  const std::string& refusal() const { return refusal_; }  // why there is none, if so

  // Null if there is a refusal.
  const ChatFormat* find(bool has_tools) const;

 private:
  std::optional<ChatFormat> usual_;
  std::optional<ChatFormat> for_tools_;
  std::string refusal_;
  bool is_made_up_ = false;
};

}  // namespace suri
