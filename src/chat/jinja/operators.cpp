#include "chat/jinja/operators.h"

#include <cmath>

#include "base/error.h"
#include "chat/jinja/comparison.h"
#include "chat/jinja/formatting.h"
#include "chat/jinja/sequence.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

Integer checked_product(Integer left, Integer right) {
  Integer product = 0;
  if (__builtin_mul_overflow(left, right, &product)) refuse_integer_overflow();
  return product;
}

Integer integer_power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent >>= 1) {
    spend();
    if (exponent & 1) result = checked_product(result, base);
    if (exponent > 1) base = checked_product(base, base);
  }
  return result;
}

// Quotients round down, and a remainder has the divisor's sign.
Integer integer_arithmetic(Operator op, Integer left, Integer right) {
  if (op == Operator::kMultiply) return checked_product(left, right);
  if (op == Operator::kPower) return integer_power(left, right);
  if (op == Operator::kAdd || op == Operator::kSubtract) {
    Integer result = 0;
    const bool overflows = op == Operator::kAdd ? __builtin_add_overflow(left, right, &result)
                                                : __builtin_sub_overflow(left, right, &result);
    if (overflows) refuse_integer_overflow();
    return result;
  }
  if (right == -1) return op == Operator::kModulo ? 0 : checked_product(left, -1);
  const Integer remainder = left % right;
  const bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
  if (op == Operator::kModulo) return rounded_up ? remainder + right : remainder;
  return left / right - rounded_up;
}

double float_arithmetic(Operator op, double left, double right) {
  if (op == Operator::kAdd) return left + right;
  if (op == Operator::kSubtract) return left - right;
  if (op == Operator::kMultiply) return left * right;
  if (op == Operator::kDivide) return left / right;
  if (op == Operator::kPower) {
    const double power = std::pow(left, right);
    if (!std::isfinite(power) && std::isfinite(left) && std::isfinite(right)) {
      throw FormatError("{} ** {} is not a finite real number", left, right);
    }
    return power;
  }
  spend(std::abs(left / right) > 0x1p53 ? 500 : 4);  // fmod works through the quotient bit by bit
  const double remainder = std::fmod(left, right);
  const bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
  if (op == Operator::kModulo) return std::copysign(rounded_up ? remainder + right : remainder, right);
  return std::copysign(std::round((left - remainder) / right) - rounded_up, left / right);
}

Value number_arithmetic(Operator op, const Value& left, const Value& right) {
  const bool divides = op == Operator::kDivide || op == Operator::kFloorDivide || op == Operator::kModulo;
  if (divides && !right.is_true()) throw FormatError("division by zero");
  const bool stays_whole = left.is_integer() && right.is_integer() && op != Operator::kDivide &&
                           (op != Operator::kPower || right.to_integer() >= 0);
  if (stays_whole) return integer_arithmetic(op, left.to_integer(), right.to_integer());
  return float_arithmetic(op, left.to_float(), right.to_float());
}

const Sequence* as_list_or_tuple(const Value& value) {
  const Sequence* sequence = value.as<Sequence>();
  return sequence && sequence->kind() <= Sequence::kTuple ? sequence : nullptr;
}

std::optional<Value> concatenate(const Value& left, const Value& right) {
  if (left.text() && right.text()) {
    if (!left.text()->is_markup() && !right.text()->is_markup()) return *left.text() + *right.text();
    return (escape_html(*left.text()) + escape_html(*right.text())).as_markup(true);
  }
  const Sequence* first = as_list_or_tuple(left);
  const Sequence* second = as_list_or_tuple(right);
  if (!first || !second || first->kind() != second->kind()) return std::nullopt;
  return sequence_of(first->kind(), first->items() + second->items());
}

std::optional<Value> repeat(const Value& value, const Value& count) {
  if (!count.is_integer()) return std::nullopt;
  if (const Text* text = value.text()) {
    TextBuilder out;
    out.add_repeated(*text, count.to_index());
    return out.finish().as_markup(text->is_markup());
  }
  const Sequence* sequence = as_list_or_tuple(value);
  if (!sequence) return std::nullopt;
  Vector<Value> values;
  for (int64_t left = sequence->items().empty() ? 0 : count.to_index(); left > 0; --left) {
    for (Value item : sequence->items()) values.push_back(std::move(item));
  }
  return sequence_of(sequence->kind(), std::move(values));
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return number_arithmetic(op, left, right);
  if (op == Operator::kModulo && left.text()) return format_with_percent(*left.text(), right);
  std::optional<Value> result;
  if (op == Operator::kAdd) result = concatenate(left, right);
  if (op == Operator::kMultiply) result = left.is_integer() ? repeat(right, left) : repeat(left, right);
  if (result) return *std::move(result);
  left.require_defined();
  right.require_defined();
  throw FormatError("cannot apply {} to '{}' and '{}'", kOperatorSpellings[static_cast<int>(op)],
                    left.type_name(), right.type_name());
}

}  // namespace

Value apply(Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::kEqual:
      return equal(left, right);
    case Operator::kNotEqual:
      return !equal(left, right);
    case Operator::kLess:
      return std::is_lt(order(left, right));
    case Operator::kLessOrEqual:
      return std::is_lteq(order(left, right));
    case Operator::kGreater:
      return std::is_gt(order(left, right));
    case Operator::kGreaterOrEqual:
      return std::is_gteq(order(left, right));
    case Operator::kIn:
      return contains(right, left);
    case Operator::kNotIn:
      return !contains(right, left);
    default:
      return arithmetic(op, left, right);
  }
}

Value negate(const Value& value) {
  if (value.is_integer()) return checked_product(value.to_integer(), -1);
  return -value.to_float();
}

Integer float_to_integer(double number) {
  if (!std::isfinite(number)) throw FormatError("cannot convert {} to an integer", number);
  if (std::abs(number) >= 0x1p127) refuse_integer_overflow();
  return static_cast<Integer>(number);
}

void refuse_integer_overflow() { throw LimitError("an integer is larger than the limit of 128 bits"); }

}  // namespace suri::jinja
