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
  return stand_in_at(texts_.size() - 1);
}

std::string OwnText::stand_in_at(size_t index) const { return fmt::format("{}{};", mark_, index); }

std::pair<std::string_view, size_t> OwnText::take_run(std::string_view& rest) const {
  const std::string_view given = rest.substr(0, rest.find(mark_));
  rest.remove_prefix(std::min(given.size() + mark_.size(), rest.size()));
  size_t index = count();
  const size_t digits = std::from_chars(rest.data(), rest.data() + rest.size(), index).ptr - rest.data();
  rest.remove_prefix(std::min(digits + 1, rest.size()));
  return {given, std::min(index, count())};
}

RenderedChat OwnText::restore(RenderedChat chat, std::vector<Place>& places) const {
  if (texts_.empty()) return chat;
  RenderedChat restored;
  size_t done = 0;
  for (const MessageSpan& span : chat.spans) {
    const auto append = [&](std::string_view text) {
      restored.text += text;
      return MessageSpan{{restored.text.size() - text.size(), restored.text.size()}, span.message};
    };
    restored.text.append(chat.text, done, span.bytes.begin - done);
    done = span.bytes.end;
    for (std::string_view rest =
             std::string_view(chat.text).substr(span.bytes.begin, done - span.bytes.begin);
         !rest.empty();) {
      const auto [given, index] = take_run(rest);
      if (!given.empty()) restored.spans.push_back(append(given));
      if (index < count()) places.push_back({index, append(texts_[index])});
    }
  }
  restored.text.append(chat.text, done);
  return restored;
}

}  // namespace suri
