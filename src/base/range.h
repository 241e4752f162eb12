#pragma once

#include <limits>
#include <type_traits>

#include "base/error.h"

namespace suri {

// Throws ArgumentError, naming the value, unless it is within the bounds. NaN never is.
template <class T>
void check_range(std::string_view name, T value, std::type_identity_t<T> least,
                 std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
  if (value >= least && value <= most) return;
  if (most != std::numeric_limits<T>::max())
    throw ArgumentError("{} must be between {} and {}, not {}", name, least, most, value);
  if (least == std::numeric_limits<T>::lowest() || value > most)
    throw ArgumentError("{} must be finite, not {}", name, value);
  throw ArgumentError("{} must be {} or more, not {}", name, least, value);
}

}  // namespace suri
