#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/types.h"
#include "base/utf8.h"

namespace suri {

// A compiled pattern. Copies share it, and so may threads.
class Regex {
 public:
  // `pattern` is in Oniguruma's syntax, as tokenizers publish theirs.
  explicit Regex(std::string_view pattern);

  static Regex literal(std::string_view text);

  // Calls `visit(range)` for each match in `text`, which must be valid UTF-8. Throws LimitError if the
  // engine gives up.
  template <class Visit>
  void for_each_match(std::string_view text, Visit visit) const {
    bool follows_match = false;
    for (size_t start = 0; start < text.size();) {
      const std::optional<ByteRange> match = find(text, start);
      if (!match) return;
      const bool is_empty = match->begin == match->end;
      if (!(is_empty && follows_match && match->end == start)) visit(*match);
      follows_match = !is_empty;
      start = whole_character_from(text, match->end + is_empty);
    }
  }

 private:
  std::optional<ByteRange> find(std::string_view text, size_t start) const;

  struct Program;
  std::shared_ptr<const Program> program_;
};

// Whether PCRE2 knows `name` as a writing system, such as Han.
bool is_script_name(std::string_view name);

}  // namespace suri
