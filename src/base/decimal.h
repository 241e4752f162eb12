#pragma once

#include <optional>
#include <string_view>

namespace suri {

// The whole text as a decimal number, "inf" or "nan", whatever the locale. What is too large becomes
// infinite. It stands in for std::from_chars, which the libc++ of phones has only for integers.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace suri
