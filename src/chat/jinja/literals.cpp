#include "chat/jinja/literals.h"

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/numbers.h"

namespace suri::jinja {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

size_t skip_any_of(std::string_view source, std::string_view characters, size_t from = 0) {
  return std::min(source.find_first_not_of(characters, from), source.size());
}

bool has_one_of(std::string_view source, size_t at, std::string_view characters) {
  return at < source.size() && characters.find(source[at]) != std::string_view::npos;
}

// `rest` follows a backslash. Returns how many of its bytes the escape takes.
size_t read_escape(std::string_view rest, std::string& out) {
  const char letter = rest[0];
  if (letter == '\n') return 1;
  if (letter == 'N') throw UnsupportedError("the escape \\N is not supported");
  if (const size_t simple = std::string_view("\\'\"abfnrtv").find(letter); simple != std::string_view::npos) {
    out += "\\'\"\a\b\f\n\r\t\v"[simple];
    return 1;
  }
  if (const size_t size = skip_any_of(rest.substr(0, 3), "01234567"); size > 0) {
    append_utf8(out, static_cast<char32_t>(parse_integer(rest.substr(0, size), 8).value_or(0)));
    return size;
  }
  const size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (size == 0) {
    out += '\\';
    return 0;
  }
  const std::string_view digits = rest.substr(1, size);
  const Integer code = parse_integer(digits, 16).value_or(0);
  if (skip_any_of(digits, kHexDigits) != size || code > 0x10FFFF) {
    throw FormatError("the escape {} is not valid", quote(fmt::format("\\{}{}", letter, digits)));
  }
  append_utf8(out, static_cast<char32_t>(code));
  return 1 + size;
}

}  // namespace

Literal read_string_literal(std::string_view source) {
  std::string text;
  for (size_t at = 1; at < source.size(); ++at) {
    if (source[at] == source[0]) return {Text(text), at + 1};
    if (source[at] == '\\' && at + 1 < source.size()) {
      at += read_escape(source.substr(at + 1), text);
    } else {
      text += source[at];
    }
  }
  throw FormatError("a string is not closed");
}

Literal read_number_literal(std::string_view source, bool after_dot) {
  constexpr std::string_view kDigitsOrUnderscore = "0123456789_";
  const bool has_base = source[0] == '0' && has_one_of(source, 1, "xXoObB");
  const size_t whole =
      has_base ? skip_any_of(source, "0123456789abcdefABCDEF_", 2) : skip_any_of(source, kDigitsOrUnderscore);
  size_t size = whole;
  if (!has_base && !after_dot) {
    if (has_one_of(source, size, ".") && has_one_of(source, size + 1, kDecimalDigits)) {
      size = skip_any_of(source, kDigitsOrUnderscore, size + 1);
    }
    const size_t exponent = size + 1 + has_one_of(source, size + 1, "+-");
    if (has_one_of(source, size, "eE") && has_one_of(source, exponent, kDecimalDigits)) {
      size = skip_any_of(source, kDigitsOrUnderscore, exponent);
    }
  }
  const std::string_view spelling = source.substr(0, size);
  if (size > whole) {
    if (const auto number = parse_float(spelling)) return {*number, size};
  } else if (const auto integer = parse_integer(spelling, 0)) {
    if (has_base || spelling[0] != '0' || *integer == 0) return {*integer, size};
  }
  throw FormatError("{} is not a valid number", quote(spelling));
}

}  // namespace suri::jinja
