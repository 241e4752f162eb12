#include "base/json_strings.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include "base/utf8.h"

namespace suri {
namespace {

// Takes `\uXXXX` off the front.
std::optional<char32_t> take_code_unit(std::string_view& rest) {
  if (rest.size() < 6 || !rest.starts_with("\\u")) return std::nullopt;
  uint16_t unit = 0;
  if (std::from_chars(rest.data() + 2, rest.data() + 6, unit, 16).ptr != rest.data() + 6) return std::nullopt;
  rest.remove_prefix(6);
  return unit;
}

// `rest` starts with a backslash and at least one more byte.
std::optional<char32_t> take_json_escape(std::string_view& rest) {
  constexpr std::string_view kLetters = "n\"\\t/rbf";
  constexpr std::string_view kMeanings = "\n\"\\\t/\r\b\f";
  if (const auto* letter = std::ranges::find(kLetters, rest[1]); letter != kLetters.end()) {
    rest.remove_prefix(2);
    return kMeanings[letter - kLetters.begin()];
  }
  const std::optional<char32_t> high = take_code_unit(rest);
  if (!high || *high < 0xD800 || *high > 0xDFFF) return high;
  const std::optional<char32_t> low = take_code_unit(rest);
  if (*high > 0xDBFF || !low || *low < 0xDC00 || *low > 0xDFFF) return std::nullopt;
  return 0x10000 + ((*high - 0xD800) << 10) + (*low - 0xDC00);
}

// Of what stands between the quotes, if that is valid.
std::optional<std::string> decode_json_string(std::string_view rest) {
  const auto is_control = [](char byte) { return static_cast<uint8_t>(byte) < ' '; };
  if (std::ranges::any_of(rest, is_control) || find_invalid_utf8(rest) != rest.npos) return std::nullopt;
  std::string value;
  value.reserve(rest.size());
  while (!rest.empty()) {
    if (rest[0] != '\\') {
      const std::string_view run = rest.substr(0, rest.find('\\'));
      value += run;
      rest.remove_prefix(run.size());
    } else if (const std::optional<char32_t> code = take_json_escape(rest)) {
      append_utf8(value, *code);
    } else {
      return std::nullopt;
    }
  }
  return value;
}

}  // namespace

size_t end_of_json_string(std::string_view text, size_t open) {
  size_t quote = open;
  while ((quote = text.find('"', quote + 1)) != std::string_view::npos) {
    const size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) break;
  }
  return quote;
}

LongStrings::LongStrings(std::string_view text) {
  size_t copied = 0;
  for (size_t open = text.find('"'), index = 0; open != text.npos; ++index) {
    const size_t close = end_of_json_string(text, open);
    if (close == text.npos) break;
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    if (auto value = inside.size() < kLeastBytes ? std::nullopt : decode_json_string(inside)) {
      lifted_.push_back({index, std::move(*value)});
      rest_ += text.substr(copied, open + 1 - copied);
      copied = close;
    }
    open = text.find('"', close + 1);
  }
  if (!empty()) rest_ += text.substr(copied);
}

void LongStrings::restore(std::string& value) {
  if (empty() || lifted_.front().index != seen_++) return;
  value = std::move(lifted_.front().value);
  lifted_.pop_front();
}

}  // namespace suri
