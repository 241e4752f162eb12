#pragma once

#include <string_view>

#include "chat/jinja/value.h"

namespace suri::jinja {

struct Literal {
  Value value;
  size_t size;  // bytes of source
};

// `source` starts with a quote. Escapes are Python's.
Literal read_string_literal(std::string_view source);

// `source` starts with a digit. After a dot, as in `rows.0.1`, a number has no fraction.
Literal read_number_literal(std::string_view source, bool after_dot);

}  // namespace suri::jinja
