#include <cmath>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtin.h"
#include "chat/jinja/numbers.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/text_algorithms.h"

namespace suri::jinja {
namespace {

std::optional<double> read_as_float(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.to_float();
  return value.text() ? parse_float(strip(*value.text(), Side::kBoth).view()) : std::nullopt;
}

Value abs_filter(const Call& call) {
  if (!call.self.is_integer()) return std::abs(call.self.to_float());
  return call.self.to_integer() < 0 ? negate(call.self) : call.self.to_integer();
}

Value attr_filter(const Call& call) {
  const Text& name = call[0].to_text();
  return find_attribute(call.self, name).value_or(Undefined{name, call.self.type_name()});
}

Value default_filter(const Call& call) {
  const bool missing = call.self.is_undefined() || (call.flag(1) && !call.self.is_true());
  return missing ? call.get(0, Text()) : call.self;
}

Value float_filter(const Call& call) {
  const std::optional<double> number = read_as_float(call.self);
  return number ? *number : call.get(0, 0.0);
}

Value int_filter(const Call& call) {
  if (call.self.is_integer()) return call.self.to_integer();
  if (const Text* text = call.self.text()) {
    const auto base = static_cast<int>(std::clamp<int64_t>(call.index(1, 10), -1, 37));
    if (const auto integer = parse_integer(strip(*text, Side::kBoth).view(), base)) return *integer;
  }
  const std::optional<double> number = read_as_float(call.self);
  return number && std::isfinite(*number) ? float_to_integer(*number) : call.get(0, 0);
}

// To a multiple of 10^zeros, with halves going to the even one.
Integer round_integer(Integer integer, int64_t zeros) {
  constexpr int64_t kMaxIntegerDigits = 38;
  if (zeros > kMaxIntegerDigits) return 0;
  const Integer unit = apply(Operator::kPower, 10, zeros).to_integer();
  const Integer below = apply(Operator::kFloorDivide, integer, unit).to_integer();
  const Integer excess = apply(Operator::kModulo, integer, unit).to_integer();
  const bool up = excess > unit / 2 || (excess == unit / 2 && below % 2 != 0);
  return apply(Operator::kMultiply, below + up, unit).to_integer();
}

// As Python's round(), which looks at the exact binary value.
Value round_to_nearest(const Value& value, int64_t digits) {
  if (value.is_integer())
    return digits >= 0 ? value.to_integer() : round_integer(value.to_integer(), -digits);
  constexpr int64_t kMaxFloatDigits = 330;
  const double number = value.to_float();
  if (!std::isfinite(number) || digits > kMaxFloatDigits) return number;
  if (digits >= 0)
    return parse_float(float_to_string(number, 'f', static_cast<int>(digits))).value_or(number);
  const double unit = std::pow(10.0, static_cast<double>(-digits));
  return std::isfinite(unit) ? std::nearbyint(number / unit) * unit : 0 * number;
}

Value round_filter(const Call& call) {
  const int64_t digits = call.index(0, 0);
  const std::string_view method = call.has(1) ? call[1].to_text().view() : "common";
  if (method == "common") return round_to_nearest(call.self, digits);
  if (method != "ceil" && method != "floor")
    throw FormatError("'round': the method must be common, ceil or floor");
  const Value scale = apply(Operator::kPower, 10, digits);
  const double scaled = call.self.to_float() * scale.to_float();
  return apply(Operator::kDivide, float_to_integer(method == "ceil" ? std::ceil(scaled) : std::floor(scaled)),
               scale);
}

constexpr Builtin kValueFilters[] = {
    {"abs", {}, abs_filter},
    {"attr", {"name"}, attr_filter},
    {"d", {"default_value?", "boolean?"}, default_filter},
    {"default", {"default_value?", "boolean?"}, default_filter},
    {"float", {"default?"}, float_filter},
    {"int", {"default?", "base?"}, int_filter},
    {"round", {"precision?", "method?"}, round_filter},
};

}  // namespace

Builtins value_filters() { return kValueFilters; }

}  // namespace suri::jinja
