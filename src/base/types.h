#pragma once

#include <cstddef>
#include <cstdint>

namespace suri {

// An index into a model's vocabulary.
using Token = int32_t;

// The bytes [begin, end) of a text.
struct ByteRange {
  size_t begin = 0;
  size_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

template <class A, class B>
constexpr A divide_up(A value, B divisor) {
  return (value + static_cast<A>(divisor) - 1) / static_cast<A>(divisor);
}

template <class A, class B>
constexpr A round_up(A value, B multiple) {
  return divide_up(value, multiple) * static_cast<A>(multiple);
}

}  // namespace suri
