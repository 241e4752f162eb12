#include "constraint/constraint.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/utf8.h"
#include "constraint/automaton.h"
#include "constraint/compile_budget.h"
#include "constraint/gbnf.h"
#include "constraint/languages/pattern.h"
#include "constraint/limits.h"
#include "constraint/schema/schema.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

using constraint::Automaton;
using constraint::Language;

Grammar::RuleId add_regex(Grammar& grammar, const Constraint& constraint) {
  try {
    const Language language = constraint::compile_pattern(constraint.source, constraint::Match::kWhole);
    if (language.empty()) throw FormatError("no text matches");
    return grammar.text({language}, {.is_sealed = true});
  } catch (const Error& error) {
    throw ArgumentError("{}: {}", constraint.name, error.what());
  }
}

Grammar::RuleId add_source(Grammar& grammar, const Constraint& constraint, const Tokenizer& tokenizer) {
  if (constraint.kind == Constraint::Kind::kGbnf)
    return add_gbnf(grammar, constraint.source, constraint.name, tokenizer);
  if (constraint.kind == Constraint::Kind::kRegex) return add_regex(grammar, constraint);
  if (constraint.source.size() > constraint::kMaxSchemaBytes) {
    throw LimitError("{}: the schema is larger than the limit of {} MiB", constraint.name,
                     constraint::kMaxSchemaBytes >> 20);
  }
  const Json json = parse_request_json(constraint.source, constraint.name);
  return Schema(json, constraint.name).add_json(grammar);
}

}  // namespace

Grammar::RuleId add_constraint(Grammar& grammar, const Constraint& constraint, const Tokenizer& tokenizer) {
  const Grammar::RuleId rule = add_source(grammar, constraint, tokenizer);
  if (constraint.triggers.empty()) return rule;
  std::string pattern;
  std::vector<Grammar::RuleId> endings = {grammar.phrase("")};
  for (const std::string& trigger : constraint.triggers) {
    if (trigger.empty() || find_invalid_utf8(trigger) != std::string::npos)
      throw ArgumentError("the trigger {} is empty or not UTF-8", quote(trigger));
    if (trigger.size() > constraint::kMaxTriggerBytes) {
      throw LimitError("the trigger {} is longer than the limit of {} bytes", quote(trigger),
                       constraint::kMaxTriggerBytes);
    }
    pattern += (pattern.empty() ? "" : "|") + constraint::escape_pattern(trigger);
    add_control_tokens(grammar.spelled, trigger, tokenizer);
    const std::vector<Token> tokens = tokenizer.encode(trigger, {.add_special = false});
    const Grammar::Remainder rest{rule, trigger,
                                  tokens.size() == 1 ? std::optional(tokens[0]) : std::nullopt};
    const bool covers = Automaton(grammar).start_of(rest) != Automaton::kDead;
    endings.push_back(
        grammar.sequence({grammar.literal(trigger),
                          covers ? grammar.remainder(rest) : grammar.sequence({grammar.phrase("~"), rule})}));
  }
  return grammar.sequence({add_free_text(grammar, pattern), grammar.choice(endings)});
}

std::shared_ptr<const Grammar> compile_constraint(const Constraint& constraint, const Tokenizer& tokenizer) {
  const constraint::CompileBudget budget;
  auto grammar = std::make_shared<Grammar>();
  grammar->root = add_constraint(*grammar, constraint, tokenizer);
  return grammar;
}

Grammar::RuleId add_free_text(Grammar& grammar, std::string_view avoided_pattern) {
  return grammar.text(
      {Language::anything() - constraint::compile_pattern(avoided_pattern, constraint::Match::kAnywhere)},
      {.takes_control = true});
}

void add_control_tokens(std::vector<Token>& tokens, std::string_view text, const Tokenizer& tokenizer) {
  for (const Token token : tokenizer.encode(text, {.add_special = false})) {
    const bool is_marker = tokenizer.is_control(token) && !tokenizer.ends_generation(token) &&
                           text.find(tokenizer.piece(token)) != text.npos;
    if (is_marker && std::ranges::find(tokens, token) == tokens.end()) tokens.push_back(token);
  }
}

}  // namespace suri
