#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/utf8.h"

namespace suri {

// U+2581, which SentencePiece writes for a space.
inline constexpr std::string_view kSpaceMark = "\xE2\x96\x81";

bool is_whitespace(char32_t code);
bool is_word_character(char32_t code);

// The last character of a text that is not empty.
Utf8Char decode_last_utf8(std::string_view text);

// The bytes of white space at either end.
size_t leading_whitespace(std::string_view text);
size_t trailing_whitespace(std::string_view text);

// As string_view::find, but in linear time.
size_t find_bytes(std::string_view text, std::string_view wanted);

void append_replacing(std::string& target, std::string_view text, std::string_view from, std::string_view to);

// Byte-level vocabularies spell each byte as a printable character: a space is U+0120.
void append_byte_characters(std::string& target, std::string_view bytes);

// The reverse. Returns false, having appended a part, if a character is not of that alphabet.
bool append_spelled_bytes(std::string& target, std::string_view spelling);

// Calls `visit(run, is_valid)` for each longest run of valid or of invalid UTF-8.
template <class Visit>
void for_each_utf8_run(std::string_view text, Visit visit) {
  while (!text.empty()) {
    size_t size = std::min(find_invalid_utf8(text), text.size());
    const bool is_valid = size > 0;
    while (!is_valid && size < text.size() && !decode_utf8(text.substr(size)).valid) ++size;
    visit(text.substr(0, size), is_valid);
    text.remove_prefix(size);
  }
}

}  // namespace suri
