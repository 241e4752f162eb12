#pragma once

#include "chat/jinja/value.h"

namespace suri::jinja {

// Python's `pattern % values`.
Text format_with_percent(const Text& pattern, const Value& values);

// Python's `pattern.format(arguments)`.
Text format_with_braces(const Text& pattern, const Arguments& arguments);

}  // namespace suri::jinja
