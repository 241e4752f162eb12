#include "text/unicode.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace suri {
namespace {

struct ByteAlphabet {
  std::array<char32_t, 256> code_of_byte{};
  std::array<int16_t, 256 + 68> byte_of_code{};  // 68 bytes are not printable; -1 where a code is not used
};

constexpr ByteAlphabet kByteAlphabet = [] {
  ByteAlphabet alphabet;
  alphabet.byte_of_code.fill(-1);
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const char32_t code = printable ? byte : spare++;
    alphabet.code_of_byte[byte] = code;
    alphabet.byte_of_code[code] = static_cast<int16_t>(byte);
  }
  return alphabet;
}();

}  // namespace

bool is_whitespace(char32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const auto category = utf8proc_category(static_cast<int32_t>(code));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool is_word_character(char32_t code) {
  const auto category = utf8proc_category(static_cast<int32_t>(code));
  const bool is_joiner = code == 0x200C || code == 0x200D;
  // The range is letters, marks, decimal digits and letter-like numbers.
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || is_joiner;
}

Utf8Char decode_last_utf8(std::string_view text) {
  for (size_t size = 1; size <= std::min<size_t>(4, text.size()); ++size) {
    const Utf8Char last = decode_utf8(text.substr(text.size() - size));
    if (last.valid && last.size == size) return last;
  }
  return {};
}

size_t leading_whitespace(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const Utf8Char next = decode_utf8(text.substr(size));
    if (!is_whitespace(next.code)) break;
    size += next.size;
  }
  return size;
}

size_t trailing_whitespace(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const Utf8Char last = decode_last_utf8(text.substr(0, text.size() - size));
    if (!is_whitespace(last.code)) break;
    size += last.size;
  }
  return size;
}

size_t find_bytes(std::string_view text, std::string_view wanted) {
  if (wanted.size() <= 8 || wanted.size() > text.size()) return text.find(wanted);
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

void append_replacing(std::string& target, std::string_view text, std::string_view from,
                      std::string_view to) {
  for (size_t found = find_bytes(text, from); found != std::string_view::npos;
       found = find_bytes(text, from)) {
    target.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  target += text;
}

void append_byte_characters(std::string& target, std::string_view bytes) {
  for (const char byte : bytes) append_utf8(target, kByteAlphabet.code_of_byte[static_cast<uint8_t>(byte)]);
}

bool append_spelled_bytes(std::string& target, std::string_view spelling) {
  while (!spelling.empty()) {
    const Utf8Char next = decode_utf8(spelling);
    if (next.code >= kByteAlphabet.byte_of_code.size() || kByteAlphabet.byte_of_code[next.code] < 0)
      return false;
    target += static_cast<char>(kByteAlphabet.byte_of_code[next.code]);
    spelling.remove_prefix(next.size);
  }
  return true;
}

}  // namespace suri
