#pragma once

#include "chat/chat_template.h"

namespace suri {

// A picture in a message.
struct ChatImage {
  std::string url;    // as it was given; nothing here reads it
  std::string field;  // for errors, as in messages[0].content[1].image_url
  MessageSpan span;   // its placeholder in the prompt
};

}  // namespace suri
