#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/ascii.h"

// Names, headers and variables are ASCII, whatever the locale.
namespace suri::download {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_alphanumeric(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Empty unless the whole text is a decimal number.
inline std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t value = 0;
  const auto [stop, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace suri::download
