#include "chat/jinja/format_field.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/characters.h"
#include "chat/jinja/numbers.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

constexpr int kDefaultPrecision = 6;

[[noreturn]] void refuse_format_type(char type, const Value& value) {
  throw FormatError("cannot format a '{}' as {}", value.type_name(), quote({&type, 1}));
}

// `prefix` is a number's sign and base, which '=' puts before the padding.
Text align_field(const Text& prefix, const Text& body, const FieldStyle& style, char default_align) {
  const char align = style.align != 0 ? style.align : default_align;
  const auto missing = style.width - static_cast<int64_t>(prefix.size() + count_characters(body.view()));
  const int64_t before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  const Text fill = style.fill.empty() ? Text(style.zero_padded ? "0" : " ") : style.fill;
  TextBuilder out;
  if (align == '=') out.add(prefix);
  out.add_repeated(fill, before);
  if (align != '=') out.add(prefix);
  out.add(body);
  out.add_repeated(fill, missing - before);
  return out.finish();
}

std::string group_digits(std::string_view digits, size_t whole_digits, char separator, size_t group) {
  std::string grouped;
  for (size_t i = 0; i < whole_digits; ++i) {
    if (i > 0 && (whole_digits - i) % group == 0) grouped += separator;
    grouped += digits[i];
  }
  return grouped.append(digits.substr(whole_digits));
}

std::string float_digits(double magnitude, const FieldStyle& style) {
  const auto precision =
      static_cast<int>(std::min(style.precision.value_or(kDefaultPrecision), kMaxTextBytes));
  if (style.type == '%') return float_to_string(magnitude * 100, 'f', precision) + "%";
  if (style.type != 0) return float_to_string(magnitude, static_cast<char>(style.type | 0x20), precision);
  if (!style.precision || !std::isfinite(magnitude)) return float_to_string(magnitude);
  // Like 'g', but always with a point or an exponent.
  std::string digits = float_to_string(magnitude, 'g', precision);
  if (digits.find_first_of(".e") != std::string::npos) return digits;
  if (digits.size() < static_cast<size_t>(precision)) return digits + ".0";
  return float_to_string(magnitude, 'e', static_cast<int>(digits.find_last_not_of('0') + 1) - 1);
}

Text format_number(const Value& value, const FieldStyle& style) {
  const char type = style.type;
  const bool as_float = value.is_float() || std::string_view("eEfFgG%").find(type) != kNotFound;
  if (type != 0 && std::string_view(as_float ? "eEfFgG%" : "dboxX").find(type) == kNotFound) {
    refuse_format_type(type, value);
  }
  if (as_float && style.alternate) throw UnsupportedError("'#' is not supported in the format of a float");
  const int base = type == 'b' ? 2 : type == 'o' ? 8 : type == 'x' || type == 'X' ? 16 : 10;
  std::string prefix;
  if (std::signbit(value.to_float()) && !std::isnan(value.to_float())) {
    prefix = "-";
  } else if (style.sign == '+' || style.sign == ' ') {
    prefix = style.sign;
  }
  if (style.alternate && base != 10) prefix += {'0', type};
  std::string digits =
      as_float ? float_digits(std::abs(value.to_float()), style) : integer_digits(value.to_integer(), base);
  if (style.grouping != 0) {
    const size_t whole = as_float ? digits.find_first_not_of("0123456789") : kNotFound;
    digits = group_digits(digits, std::min(whole, digits.size()), style.grouping, base == 10 ? 3 : 4);
  }
  Text body(digits);
  if (!as_float && style.precision) body = pad(body, *style.precision, Side::kLeft, Text("0"));
  if (type >= 'A' && type <= 'Z') body = change_case(body, Casing::kUpper);
  return align_field(Text(prefix), body, style, style.zero_padded ? '=' : '>');
}

}  // namespace

Text format_field(const Value& value, const FieldStyle& style) {
  if (style.type == 'c' && value.is_integer()) {
    if (value.to_integer() < 0 || value.to_integer() > 0x10FFFF) refuse_format_type('c', value);
    std::string character;
    append_utf8(character, static_cast<char32_t>(value.to_integer()));
    return align_field({}, Text(character), style, '>');
  }
  if (value.is_number()) return format_number(value, style);
  if (!value.text()) value.refuse("a string or a number to format");
  if (style.type != 0 && style.type != 's') refuse_format_type(style.type, value);
  const Text& text = *value.text();
  return align_field({},
                     style.precision ? text.slice(0, character_offset(text.view(), *style.precision)) : text,
                     style, '<');
}

}  // namespace suri::jinja
