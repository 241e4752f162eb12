#include "constraint/rules/number_rule.h"

#include <string>

namespace suri::constraint {
namespace {

// Together, these keep a free number finite as a double.
constexpr size_t kMaxFreeDigits = 60;
constexpr int kMaxFreeExponent = 240;
constexpr size_t kMaxWholeDigits = 20;  // what Units hold

// A number, or the start of one, in its parts.
struct Spelling {
  bool is_negative = false;
  std::string_view whole;
  std::optional<std::string_view> fraction;
  std::optional<std::string_view> exponent;  // its digits
  std::string_view exponent_sign;

  bool is_complete() const { return !exponent.value_or(fraction.value_or(whole)).empty(); }
};

std::optional<Spelling> split_number(std::string_view text) {
  const auto take = [&](std::string_view bytes, size_t most) {
    const std::string_view run = text.substr(0, std::min(most, text.find_first_not_of(bytes)));
    text.remove_prefix(run.size());
    return run;
  };
  const auto take_digits = [&] { return take("0123456789", kMaxFreeDigits); };
  Spelling parts{.is_negative = !take("-", 1).empty()};
  parts.whole = text.starts_with('0') ? take("0", 1) : take_digits();
  if (parts.is_complete() && !take(".", 1).empty()) parts.fraction = take_digits();
  if (parts.is_complete() && !take("eE", 1).empty()) {
    parts.exponent_sign = take("+-", 1);
    parts.exponent = take("0123456789", 3);
  }
  return text.empty() ? std::optional(parts) : std::nullopt;
}

Units digits_value(std::string_view digits) {
  Units value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

// Judges a spelling against the set, by its magnitude. A negative zero never counts, or a minus would be
// allowed where only 0 can follow.
class Magnitudes {
 public:
  Magnitudes(const Numbers& numbers, const Spelling& parts) : parts_(parts), allowed_(numbers) {
    if (parts.is_negative) allowed_ = {std::max<Units>(-numbers.most, 1), -numbers.least, numbers.step};
    const std::string_view fraction = parts.fraction.value_or("");
    last_place_ = power_of_ten(kUnitDigits - static_cast<int>(fraction.size()));
    mantissa_ = digits_value(parts.whole) * kOne + digits_value(fraction) * last_place_;
  }

  bool is_member() const {
    return holds_with(static_cast<int>(digits_value(parts_.exponent.value_or(""))),
                      parts_.exponent_sign == "-");
  }

  // An exponent is no way to a member until it has begun. Or a model that wants 150 where 100 is the most
  // would be led on to 150e-1.
  bool can_reach_member() const {
    if (parts_.exponent) return some_exponent_fits(*parts_.exponent);
    if (parts_.whole.empty()) return allowed_.first_within(0, kEndless).has_value();
    for (Units low = mantissa_, width = last_place_;; low *= 10, width *= 10) {
      if (allowed_.first_within(low, low + width - 1)) return true;
      if (parts_.fraction || low == 0 || low > allowed_.most / 10 || low >= kEndless / 10) return false;
    }
  }

 private:
  bool holds_with(int exponent, bool is_negative) const {
    Units value = mantissa_;
    for (; exponent > 0; --exponent) {
      if (is_negative ? value % 10 != 0 : value >= kEndless / 10) return false;
      value = is_negative ? value / 10 : value * 10;
    }
    return allowed_.first_within(value, value).has_value();
  }

  bool some_exponent_fits(std::string_view digits) const {
    if (digits.size() > 2) return false;
    if (!digits.empty() && is_member()) return true;
    if (digits.size() == 2) return false;
    const int first = 10 * static_cast<int>(digits_value(digits));
    const bool sign_is_open = digits.empty() && parts_.exponent_sign.empty();
    for (int exponent = first; exponent < (digits.empty() ? 40 : first + 10); ++exponent) {
      if (holds_with(exponent, parts_.exponent_sign == "-") || (sign_is_open && holds_with(exponent, true)))
        return true;
    }
    return false;
  }

  const Spelling& parts_;
  Numbers allowed_;
  Units last_place_;  // what the last digit before any exponent counts
  Units mantissa_;
};

}  // namespace

NumberRule::NumberRule(const Numbers& numbers)
    : numbers_(numbers),
      is_free_((numbers.least == 0 || numbers.least == -kEndless) && numbers.most == kEndless &&
               numbers.step == (numbers.spelled_whole ? kOne : 1)) {}

// The place is the note of the text so far.
void NumberRule::expand(const Place& place, Notes& notes, Moves& moves) const {
  const Spelling parts = *split_number(notes[place[0]]);
  moves.reads = true;
  moves.ends = parts.is_complete() && (is_free_ || Magnitudes(numbers_, parts).is_member());
}

bool NumberRule::read(Place& place, uint8_t byte, Notes& notes) const {
  const bool is_digit = byte >= '0' && byte <= '9';
  if (!is_digit && std::string_view(numbers_.spelled_whole ? "-" : "-+.eE").find(static_cast<char>(byte)) ==
                       std::string_view::npos)
    return false;
  std::string text(notes[place[0]]);
  text += static_cast<char>(byte);
  const std::optional<Spelling> parts = split_number(text);
  if (!parts) return false;
  if (is_free_) {
    if (digits_value(parts->exponent.value_or("")) > kMaxFreeExponent ||
        (parts->is_negative && numbers_.least == 0))
      return false;
    // Numbers of one shape share their places.
    if (is_digit && !parts->exponent && (parts->fraction || parts->whole != "0")) text.back() = '1';
  } else if (parts->whole.size() > kMaxWholeDigits || parts->fraction.value_or("").size() > kUnitDigits ||
             !Magnitudes(numbers_, *parts).can_reach_member()) {
    return false;
  }
  place[0] = notes.keep(text);
  return true;
}

}  // namespace suri::constraint
