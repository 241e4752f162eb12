#pragma once

#include <string>
#include <vector>

#include "constraint/languages/characters.h"
#include "constraint/limits.h"
#include "constraint/rules/rule.h"

namespace suri {
class Tokenizer;
}

namespace suri::constraint {

struct GbnfNode {
  enum class Kind { kText, kCharacters, kToken, kRule, kSequence, kChoice, kRepeat };

  Kind kind;
  std::vector<GbnfNode> parts;
  std::string text;
  Characters characters;
  TokenChoice token{};
  int rule = 0;        // an index into the definitions
  uint32_t least = 0;  // of a repeat
  uint32_t most = kUnbounded;
};

struct GbnfDefinition {
  std::string name;
  int line;  // of the definition, or without one of the first use
  std::optional<GbnfNode> body;
};

// The first is that of `root`. Throws FormatError with `name`, the line and the cause.
std::vector<GbnfDefinition> parse_gbnf(std::string_view source, const std::string& name,
                                       const Tokenizer& tokenizer);

}  // namespace suri::constraint
