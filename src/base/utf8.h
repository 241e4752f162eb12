#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace suri {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

struct Utf8Char {
  char32_t code = kReplacementCharacter;
  size_t size = 1;  // bytes; if invalid, the longest start of a valid character, and at least 1
  bool valid = false;
  bool truncated = false;  // invalid only because the text ends, so more bytes could complete it
};

constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// `at`, or if that is inside a character, the character's end.
constexpr size_t whole_character_from(std::string_view text, size_t at) {
  while (at < text.size() && continues_character(text[at])) ++at;
  return at;
}

// The first character of a text that is not empty.
Utf8Char decode_utf8(std::string_view text);

void append_utf8(std::string& text, char32_t code);

size_t count_characters(std::string_view text);

// The offset of the first byte that is not part of a valid character, or npos.
size_t find_invalid_utf8(std::string_view text);

}  // namespace suri
