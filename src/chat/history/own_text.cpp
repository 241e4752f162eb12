#include "chat/history/own_text.h"

#include <fmt/format.h>

#include <charconv>

#include "base/hash.h"
#include "chat/replies/call_writer.h"

namespace suri {

OwnText::OwnText(std::string_view given) {
  for (uint64_t seed = hash_bytes(given.data(), given.size()); given.find(mark_) != given.npos; ++seed)
    mark_ = '@' + make_call_id(seed);
}

std::string OwnText::stand_in(std::string_view text) {
  if (text.empty()) return {};
  texts_.emplace_back(text);
  return fmt::format("{}{};", mark_, texts_.size() - 1);
}

RenderedChat OwnText::restore(RenderedChat chat) const {
  if (texts_.empty()) return chat;
  RenderedChat restored;
  size_t done = 0;
  for (const MessageSpan& span : chat.spans) {
    restored.text.append(chat.text, done, span.bytes.begin - done);
    done = span.bytes.end;
    for (std::string_view rest =
             std::string_view(chat.text).substr(span.bytes.begin, done - span.bytes.begin);
         !rest.empty();) {
      const std::string_view given = rest.substr(0, rest.find(mark_));
      if (!given.empty())
        restored.spans.push_back({{restored.text.size(), restored.text.size() + given.size()}, span.message});
      restored.text += given;
      rest.remove_prefix(std::min(given.size() + mark_.size(), rest.size()));
      size_t index = texts_.size();
      const size_t digits = std::from_chars(rest.data(), rest.data() + rest.size(), index).ptr - rest.data();
      if (index < texts_.size()) restored.text += texts_[index];
      rest.remove_prefix(std::min(digits + 1, rest.size()));
    }
  }
  restored.text.append(chat.text, done);
  return restored;
}

}  // namespace suri
