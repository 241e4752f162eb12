#include "constraint/languages/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

#include "base/decimal.h"

namespace suri::constraint {

RoundedUnits to_units(double value) {
  if (value < 0) return {-to_units(-value).up, -to_units(-value).down};
  if (value >= 1e20) return {kEndless, kEndless};
  char text[400];  // the smallest double has over 300 zeros
  const char* end = std::to_chars(text, std::end(text), std::abs(value), std::chars_format::fixed).ptr;
  const char* digit = text;
  Units units = 0;
  for (; digit < end && *digit != '.'; ++digit) units = 10 * units + (*digit - '0');
  for (int place = 0; place < kUnitDigits; ++place) units = 10 * units + (++digit < end ? *digit - '0' : 0);
  return {units, units + (digit + 1 < end)};
}

Units next_below(Units value) {
  const double nearest = parse_decimal(fmt::format("{}e-{}", value, kUnitDigits)).value_or(0);
  return std::min(value - 1, to_units(std::nextafter(nearest, -HUGE_VAL)).down);
}

Numbers Numbers::operator&(const Numbers& other) const {
  Units divisor = step;
  for (Units rest = other.step; rest != 0;) divisor = std::exchange(rest, divisor % rest);
  if (step / divisor > kEndless / 10 / other.step)
    throw LimitError("the steps have no common multiple below 10^19");
  return {std::max(least, other.least), std::min(most, other.most), step / divisor * other.step,
          spelled_whole || other.spelled_whole};
}

std::optional<Units> Numbers::first_within(Units low, Units high) const {
  low = std::max({low, least, 1 - kEndless});
  high = std::min({high, most, kEndless - 1});
  if (low > high) return std::nullopt;
  const Units first = step == 1 ? low : low + (step - low % step) % step;
  return first <= high ? std::optional(first) : std::nullopt;
}

}  // namespace suri::constraint
