#pragma once

#include "chat/jinja/value.h"

namespace suri::jinja {

enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
};

// In the order of the enumeration.
inline constexpr std::string_view kOperatorSpellings[] = {
    "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};

Value apply(Operator op, const Value& left, const Value& right);
Value negate(const Value& value);

// Drops the fraction.
Integer float_to_integer(double number);

[[noreturn]] void refuse_integer_overflow();

}  // namespace suri::jinja
