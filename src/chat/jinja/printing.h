#pragma once

#include <optional>

#include "chat/jinja/value.h"

namespace suri::jinja {

// Python's str() and repr().
Text to_string(const Value& value);
Text to_repr(const Value& value);

// The arguments of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<Text> indent;
  Text item_separator;
  Text key_separator;
};

Text to_json(const Value& value, const JsonStyle& style);

}  // namespace suri::jinja
