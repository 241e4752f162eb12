#pragma once

#include <deque>
#include <string>
#include <string_view>

namespace suri {

// The place of the quote that closes the JSON string opened at `open`, or npos.
size_t end_of_json_string(std::string_view text, size_t open);

// The JSON library reads a string byte by byte into two growing buffers, which takes up to a second for a
// large prompt or picture. This decodes the long ones by runs, and leaves it the rest, with any invalid ones.
class LongStrings {
 public:
  static constexpr size_t kLeastBytes = 4096;

  explicit LongStrings(std::string_view text);

  bool empty() const { return lifted_.empty(); }

  // Unless there are none: the text with "" in the place of each.
  const std::string& rest() const { return rest_; }

  // Takes each string and key of `rest()` in turn.
  void restore(std::string& value);

 private:
  struct Lifted {
    size_t index = 0;  // among the strings and keys
    std::string value;
  };

  std::deque<Lifted> lifted_;
  std::string rest_;
  size_t seen_ = 0;
};

}  // namespace suri
