#pragma once

#include "chat/chat_template.h"

namespace suri {

// Lets text of ours, such as the markers of a call, pass through a template inside a message without being
// taken for a user's. Its control tokens so stay tokens.
class OwnText {
 public:
  // `given` holds all of the users' text.
  explicit OwnText(std::string_view given);

  // What to put into a message in place of the text.
  std::string stand_in(std::string_view text);

  RenderedChat restore(RenderedChat chat) const;

 private:
  std::string mark_;
  std::vector<std::string> texts_;
};

}  // namespace suri
