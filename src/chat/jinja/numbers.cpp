#include "chat/jinja/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/decimal.h"
#include "base/error.h"
#include "chat/jinja/operators.h"

namespace suri::jinja {
namespace {

constexpr std::string_view kDigitNames = "0123456789abcdefghijklmnopqrstuvwxyz";
constexpr size_t kStepsPerFloat = 16;

char ascii_lower(char letter) { return letter >= 'A' && letter <= 'Z' ? char(letter - 'A' + 'a') : letter; }

// Returns whether the number is negative.
bool remove_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// In small letters, and without the underscores that stand between two digits.
std::string normalise_number(std::string_view text, int base) {
  spend(2 * text.size());
  const auto is_digit = [&](size_t at) {
    return at < text.size() && kDigitNames.find(ascii_lower(text[at])) < static_cast<size_t>(base);
  };
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_' || i == 0 || !is_digit(i - 1) || !is_digit(i + 1)) result += ascii_lower(text[i]);
  }
  return result;
}

}  // namespace

std::optional<Integer> parse_integer(std::string_view text, int base) {
  const bool negative = remove_sign(text);
  const char marker = text.size() > 2 && text[0] == '0' ? ascii_lower(text[1]) : '\0';
  const int marked_base = marker == 'x' ? 16 : marker == 'o' ? 8 : marker == 'b' ? 2 : 0;
  if (marked_base != 0 && (base == 0 || base == marked_base)) {
    base = marked_base;
    text.remove_prefix(text[2] == '_' ? 3 : 2);
  }
  if (base == 0) base = 10;
  if (text.empty() || base < 2 || base > 36) return std::nullopt;
  const std::string digits = normalise_number(text, base);
  if (digits.find_first_not_of(kDigitNames.substr(0, base)) != std::string::npos) return std::nullopt;
  Integer value = 0;
  for (const char digit : digits) {
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, kDigitNames.find(digit), &value)) {
      refuse_integer_overflow();
    }
  }
  return negative ? -value : value;
}

std::optional<double> parse_float(std::string_view text) {
  const bool negative = remove_sign(text);
  const std::string digits = normalise_number(text, 10);
  if (digits.starts_with('-') || digits.ends_with(')')) return std::nullopt;
  const std::optional<double> value = parse_decimal(digits);
  return value && negative ? -*value : value;
}

std::string float_to_string(double number) {
  spend(kStepsPerFloat);
  if (std::isnan(number)) return "nan";
  const std::string text = fmt::format("{}", number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string float_to_string(double number, char notation, int precision) {
  if (std::isnan(number)) return "nan";
  constexpr size_t kMaxWholeDigits = 320;
  Budget::check_text_size(kMaxWholeDigits + precision);
  std::string text(kMaxWholeDigits + precision, '\0');
  const std::chars_format format = notation == 'e'   ? std::chars_format::scientific
                                   : notation == 'f' ? std::chars_format::fixed
                                                     : std::chars_format::general;
  text.resize(std::to_chars(text.data(), text.data() + text.size(), number, format, precision).ptr -
              text.data());
  spend(kStepsPerFloat + text.size() + precision);
  return text;
}

std::string integer_digits(Integer integer, int base) {
  std::string digits;
  for (; digits.empty() || integer != 0; integer /= base) {
    spend();
    digits += kDigitNames[std::abs(static_cast<int>(integer % base))];
  }
  std::reverse(digits.begin(), digits.end());
  return digits;
}

}  // namespace suri::jinja
