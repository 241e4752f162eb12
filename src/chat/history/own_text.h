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

  // The stand-ins so far. The next one has this index.
  size_t count() const { return texts_.size(); }

  // Takes the text up to the next stand-in off `rest`, and that too. Without one, the index is count().
  std::pair<std::string_view, size_t> take_run(std::string_view& rest) const;

  std::string stand_in_at(size_t index) const;

  // Where a stand-in's text has come to lie.
  struct Place {
    size_t index = 0;
    MessageSpan span;
  };

  RenderedChat restore(RenderedChat chat, std::vector<Place>& places) const;

 private:
  std::string mark_;
  std::vector<std::string> texts_;
};

}  // namespace suri
