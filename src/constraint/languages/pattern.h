#pragma once

#include "constraint/languages/language.h"

namespace suri::constraint {

enum class Match { kWhole, kAnywhere };

// The texts that an ECMA-262 regular expression matches. Throws FormatError, UnsupportedError or LimitError,
// with a message that does not repeat the pattern.
Language compile_pattern(std::string_view pattern, Match match);

// A pattern for just this text.
std::string escape_pattern(std::string_view text);

}  // namespace suri::constraint
