#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "chat/jinja/value.h"

// Numbers to and from text, as Python spells them.
namespace suri::jinja {

// As int(text, base): a sign, a prefix that fits the base, and underscores between digits. Base 0 follows
// the prefix. The text has no white space around it.
std::optional<Integer> parse_integer(std::string_view text, int base);

// As float(text).
std::optional<double> parse_float(std::string_view text);

// As repr(): the shortest text that reads back as the same number.
std::string float_to_string(double number);

// `notation` is 'e', 'f' or 'g', as in printf.
std::string float_to_string(double number, char notation, int precision);

// Without sign or prefix.
std::string integer_digits(Integer integer, int base);

}  // namespace suri::jinja
