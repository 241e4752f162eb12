#pragma once

#include "constraint/languages/texts.h"

namespace suri::constraint {

enum class Match { kWhole, kAnywhere };

// The texts that an ECMA-262 regular expression matches. Throws FormatError, UnsupportedError or LimitError,
// with a message that does not repeat the pattern.
Language compile_pattern(std::string_view pattern, Match match);

// The same as with kAnywhere, but the counts of `^[a-z]{1,256}$` become lengths, which take no states.
Texts texts_with_match(const std::string& pattern);

// A pattern for just this text.
std::string escape_pattern(std::string_view text);

}  // namespace suri::constraint
