#pragma once

#include <span>

#include "chat/replies/reply.h"

namespace suri {

// Whether a text starts with something. In rising order of what counts when there are alternatives.
enum class Fit { kNo, kYes, kMaybe };

struct PhraseMatch {
  Fit fit = Fit::kNo;
  size_t length = 0;
  const Tool* tool = nullptr;

  // Takes the other if it is still open or longer, and says so.
  bool prefer(const PhraseMatch& other) {
    const bool is_better = std::pair(other.fit, other.length) > std::pair(fit, length);
    if (is_better) *this = other;
    return is_better;
  }
};

// The text of a reply that has arrived and is not yet understood.
struct Unread {
  std::string_view text;
  bool is_all = false;  // no more will come, so nothing is left open

  // The phrases are those of tool_formats.h.
  PhraseMatch match(std::string_view phrase, std::span<const Tool> tools = {}) const;

  // Drops the phrase if it is there.
  Fit skip(std::string_view phrase);

  std::string_view take(size_t length);

  // The bytes before the first place where `marker` is, or may turn out to be.
  size_t before(std::string_view marker) const;
};

}  // namespace suri
