#include "base/utf8.h"

#include <algorithm>

namespace suri {

Utf8Char decode_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {.code = lead, .valid = true};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const size_t size = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  // The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
  unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    if (i == text.size()) return {.size = i, .truncated = true};
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < low || byte > high) return {.size = i};
    code = code << 6 | (byte & 0x3FU);
    low = 0x80;
    high = 0xBF;
  }
  return {.code = code, .size = size, .valid = true};
}

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = kReplacementCharacter;
  const int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr unsigned kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLeads[trailing] | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

size_t find_invalid_utf8(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    if (static_cast<unsigned char>(text[offset]) < 0x80) {
      ++offset;
      continue;
    }
    const Utf8Char next = decode_utf8(text.substr(offset));
    if (!next.valid) return offset;
    offset += next.size;
  }
  return std::string_view::npos;
}

}  // namespace suri
