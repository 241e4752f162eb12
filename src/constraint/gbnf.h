#pragma once

#include "constraint/grammar.h"

namespace suri {

class Tokenizer;

// Adds the rules of a GBNF text, and returns that of `root`. `name` is the file or the field that messages
// name.
Grammar::RuleId add_gbnf(Grammar& grammar, std::string_view source, const std::string& name,
                         const Tokenizer& tokenizer);

}  // namespace suri
