#include "chat/replies/reply_grammar.h"

#include <algorithm>

#include "base/error.h"
#include "chat/replies/tool_formats.h"
#include "constraint/automaton.h"
#include "constraint/compile_budget.h"
#include "constraint/languages/pattern.h"
#include "constraint/schema/schema.h"

namespace suri {
namespace {

using RuleId = Grammar::RuleId;
using constraint::escape_pattern;

RuleId add_phrase(Grammar& grammar, std::string_view phrase, std::string_view name) {
  static const constraint::Texts ids{constraint::compile_pattern("[A-Za-z0-9]*", constraint::Match::kWhole),
                                     kCallIdLength, kCallIdLength};
  const size_t at = std::min(phrase.find(kToolName), phrase.find(kCallId));
  if (at == phrase.npos) return grammar.phrase(phrase);
  return grammar.sequence({grammar.phrase(phrase.substr(0, at)),
                           phrase[at] == kToolName ? grammar.literal(name) : grammar.text(ids),
                           add_phrase(grammar, phrase.substr(at + 1), name)});
}

RuleId add_one_of(Grammar& grammar, std::span<const std::string_view> phrases, std::string_view name = {}) {
  std::vector<RuleId> options;
  for (const std::string_view phrase : phrases) options.push_back(add_phrase(grammar, phrase, name));
  return grammar.choice(options);
}

RuleId add_calls(Grammar& grammar, const ReplySyntax& syntax, bool allows_several) {
  const ToolFormat& format = *syntax.format;
  std::vector<RuleId> tools;
  for (const Tool& tool : syntax.tools) {
    Schema schema(*tool.parameters, fmt::format("the parameters of the tool {}", quote(tool.name)));
    tools.push_back(grammar.sequence(
        {add_one_of(grammar, format.heads, tool.name), schema.add_arguments(grammar, *format.arguments)}));
  }
  const RuleId call = grammar.sequence({grammar.choice(tools), add_one_of(grammar, format.tails)});
  std::vector<RuleId> parts = {grammar.phrase(format.start), call};
  if (allows_several && !format.between.empty())
    parts.push_back(grammar.repeated(grammar.sequence({grammar.phrase(format.between), call})));
  parts.push_back(grammar.phrase(std::string(format.end) + kGap));
  return grammar.sequence(parts);
}

// What commits the model to a call. An object that merely has a "name" does not.
std::string trigger_pattern(const ReplySyntax& syntax) {
  const auto pattern_of = [](std::string_view phrase) {
    std::string pattern;
    for (const char byte : escape_pattern(phrase))
      pattern += byte == kGap ? fmt::format("[{}]*", kBlanks) : std::string(1, byte);
    return pattern;
  };
  const std::string_view start = syntax.format->start;
  if (!start.empty()) return pattern_of(start.starts_with('{') ? start : start.substr(0, start.find(kGap)));
  std::string names;
  for (const Tool& tool : syntax.tools) names += (names.empty() ? "" : "|") + escape_pattern(tool.name);
  std::string pattern;
  for (const std::string_view head : syntax.format->heads) {
    pattern += (pattern.empty() ? "" : "|") + pattern_of(head.substr(0, head.find(kToolName)));
    if (head.starts_with('{')) pattern += "(" + names + ")\"";
  }
  return pattern;
}

// Whether the answer could break its constraint by losing the blanks at its start.
bool needs_its_blanks(const Grammar& grammar, RuleId answer, const Constraint& constraint) {
  const auto is_blank_first = [](const std::string& text) { return text.find_first_of(kBlanks) == 0; };
  if (!constraint.triggers.empty()) return std::ranges::any_of(constraint.triggers, is_blank_first);
  if (constraint.kind == Constraint::Kind::kJsonSchema) return false;
  constraint::Automaton automaton(grammar);
  const auto start = automaton.start_of(answer);
  return std::ranges::any_of(
      kBlanks, [&](char blank) { return automaton.next(start, blank) != constraint::Automaton::kDead; });
}

// What may follow the reasoning.
RuleId add_answers(Grammar& grammar, const ReplySyntax& syntax, const ReplyDemands& demands,
                   std::optional<RuleId> answer) {
  const bool may_call = syntax.format != nullptr && !demands.bans_calls;
  const RuleId calls =
      may_call ? add_calls(grammar, syntax, demands.allows_parallel_calls) : grammar.choice({});
  if (!answer && !demands.needs_call) {
    const RuleId text = add_free_text(grammar, trigger_pattern(syntax));
    return grammar.sequence(
        {text, grammar.optional(syntax.format->has_afterword ? grammar.sequence({calls, text}) : calls)});
  }
  std::vector<RuleId> answers;
  if (may_call) answers.push_back(grammar.sequence({grammar.phrase("~"), calls}));
  if (answer)
    answers.push_back(grammar.sequence(
        {grammar.literal(syntax.reasoning != nullptr ? syntax.reasoning->answer : ""), *answer}));
  return grammar.choice(answers);
}

}  // namespace

std::shared_ptr<const Grammar> make_reply_grammar(ReplySyntax& syntax, const ReplyDemands& demands,
                                                  const Tokenizer& tokenizer) {
  if (syntax.format == nullptr && !demands.constraint) return nullptr;
  const constraint::CompileBudget budget(syntax.tools.size());
  auto result = std::make_shared<Grammar>();
  Grammar& grammar = *result;
  grammar.prefix = syntax.prefix;
  grammar.spelled = syntax.spelled;
  const ReasoningStyle* style = syntax.reasoning;

  std::optional<RuleId> answer;
  if (demands.constraint && !demands.needs_call)
    answer = add_constraint(grammar, *demands.constraint, tokenizer);
  grammar.root = add_answers(grammar, syntax, demands, answer);
  if (style != nullptr) {
    std::string_view gap = style->lead.empty() ? "~~" : "";
    if (answer && needs_its_blanks(grammar, *answer, *demands.constraint)) {
      gap = style->lead.empty() ? "\n\n" : "";
      syntax.answer_gap = gap.size();
    }
    const RuleId reasoning =
        grammar.sequence({grammar.literal(style->open), add_free_text(grammar, escape_pattern(style->close)),
                          grammar.literal(style->close), grammar.phrase(gap)});
    // Once it is open, it must not pass for the start of the answer.
    grammar.marker = style->open;
    grammar.marked = grammar.sequence({reasoning, grammar.root});
    grammar.root = syntax.prefix.starts_with(style->open) ? grammar.marked
                                                          : grammar.choice({grammar.marked, grammar.root});
  }
  return result;
}

std::vector<Token> find_marker_tokens(const ReplySyntax& syntax, const Tokenizer& tokenizer) {
  std::vector<std::string_view> markers;
  if (const ReasoningStyle* style = syntax.reasoning) {
    markers = style->silent;
    markers.insert(markers.end(), {style->open, style->close, style->answer});
  }
  if (const ToolFormat* format = syntax.format) {
    const Notation& notation = *format->arguments;
    markers.insert(markers.end(), format->heads.begin(), format->heads.end());
    markers.insert(markers.end(), format->tails.begin(), format->tails.end());
    markers.insert(markers.end(), {format->start, format->end, notation.key.open, notation.key.close,
                                   notation.assign, notation.string.open, notation.string.close});
  }
  std::vector<Token> tokens;
  for (const std::string_view marker : markers) add_control_tokens(tokens, marker, tokenizer);
  return tokens;
}

}  // namespace suri
