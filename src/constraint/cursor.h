#pragma once

#include <charconv>
#include <optional>
#include <string_view>

#include "base/utf8.h"
#include "constraint/languages/characters.h"
#include "constraint/limits.h"

namespace suri::constraint {

// What the parsers of patterns and of grammars share: a place in a UTF-8 text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  size_t offset() const { return offset_; }
  void move_to(size_t offset) { offset_ = offset; }
  std::string_view rest() const { return text_.substr(offset_); }
  std::string_view since(size_t offset) const { return text_.substr(offset, offset_ - offset); }
  bool at_end() const { return offset_ == text_.size(); }
  bool at_one_of(std::string_view bytes) const {
    return !at_end() && bytes.find(text_[offset_]) != bytes.npos;
  }

  bool skip(std::string_view word) {
    const bool found = rest().starts_with(word);
    if (found) offset_ += word.size();
    return found;
  }

  // Not at the end.
  char32_t take() {
    const Utf8Char character = decode_utf8(rest());
    offset_ += character.size;
    return character.code;
  }

  // A huge one counts as the largest that is bounded.
  std::optional<uint32_t> take_number(int base = 10, size_t most_digits = std::string_view::npos) {
    const std::string_view digits = rest().substr(0, most_digits);
    uint32_t value = kUnbounded;
    const char* stop = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
    offset_ += stop - digits.data();
    return stop == digits.data() ? std::nullopt : std::optional(std::min(value, kUnbounded - 1));
  }

  std::optional<char32_t> take_hex(size_t digits) {
    const size_t start = offset_;
    const uint32_t value = take_number(16, digits).value_or(kUnbounded);
    return offset_ - start == digits && value <= kLastCharacter ? std::optional<char32_t>(value)
                                                                : std::nullopt;
  }

 private:
  std::string_view text_;
  size_t offset_ = 0;
};

}  // namespace suri::constraint
