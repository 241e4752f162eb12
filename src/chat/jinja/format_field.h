#pragma once

#include <cstdint>
#include <optional>

#include "chat/jinja/value.h"

namespace suri::jinja {

// How one value is laid out: the parts of Python's [[fill]align][sign][#][0][width][,][.precision][type].
// A character is zero where its part is absent.
struct FieldStyle {
  Text fill;
  char align = 0;
  char sign = 0;
  bool alternate = false;
  bool zero_padded = false;
  int64_t width = 0;
  char grouping = 0;
  std::optional<int64_t> precision;
  char type = 0;
};

Text format_field(const Value& value, const FieldStyle& style);

}  // namespace suri::jinja
