#pragma once

#include "constraint/grammar.h"

namespace suri {

class Tokenizer;

// What a user asks a text to be.
struct Constraint {
  enum class Kind { kGbnf, kRegex, kJsonSchema };

  Kind kind;
  std::string source;
  std::string name;  // the file, the flag or the field that messages name

  // With any, the text is free until one of them comes, and may end without. The constraint covers the
  // trigger too if it can start with it, and otherwise only what follows.
  std::vector<std::string> triggers;
};

Grammar::RuleId add_constraint(Grammar& grammar, const Constraint& constraint, const Tokenizer& tokenizer);

// For a text that is nothing else.
std::shared_ptr<const Grammar> compile_constraint(const Constraint& constraint, const Tokenizer& tokenizer);

// Any text, with any control tokens, in which the pattern finds no match.
Grammar::RuleId add_free_text(Grammar& grammar, std::string_view avoided_pattern);

// Adds the control tokens in this text to a list, once each, but for those that end a reply.
void add_control_tokens(std::vector<Token>& tokens, std::string_view text, const Tokenizer& tokenizer);

}  // namespace suri
