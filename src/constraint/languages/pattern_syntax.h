#pragma once

#include <string_view>
#include <vector>

#include "constraint/languages/characters.h"
#include "constraint/limits.h"

namespace suri::constraint {

struct PatternNode {
  enum class Kind { kCharacters, kSequence, kChoice, kRepeat, kStart, kEnd, kAhead, kNotAhead };

  Kind kind;
  std::vector<PatternNode> parts;
  Characters characters;
  uint32_t least = 0;  // of a repeat
  uint32_t most = kUnbounded;
};

// The result is a choice of sequences.
PatternNode parse_pattern(std::string_view pattern);

}  // namespace suri::constraint
