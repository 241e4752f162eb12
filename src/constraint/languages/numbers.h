#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace suri::constraint {

// A number as a count of 10^-18, so that decimal bounds and steps are exact.
using Units = __int128;

inline constexpr int kUnitDigits = 18;

constexpr Units power_of_ten(int exponent) { return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1); }

inline constexpr Units kOne = power_of_ten(kUnitDigits);
inline constexpr Units kEndless = power_of_ten(38);  // as a bound, none; all other values are below it

// The nearest units on either side of the shortest decimal that reads as the value, at most kEndless.
struct RoundedUnits {
  Units down;
  Units up;

  bool is_exact() const { return down == up && down > -kEndless && down < kEndless; }
};
RoundedUnits to_units(double value);

// The nearest value below that also differs when it is read as a double.
Units next_below(Units value);
inline Units next_above(Units value) { return -next_below(-value); }

// The multiples of a step between two bounds, which are included.
struct Numbers {
  Units least = -kEndless;
  Units most = kEndless;
  Units step = 1;
  bool spelled_whole = false;  // with no fraction and no exponent

  // Throws LimitError if the steps have no common multiple in range.
  Numbers operator&(const Numbers& other) const;

  bool is_bounded() const { return least > -kEndless || most < kEndless; }
  bool empty() const { return !first_within(least, most); }
  std::optional<Units> first_within(Units low, Units high) const;
};

}  // namespace suri::constraint
