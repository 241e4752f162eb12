#pragma once

#include <map>
#include <memory>
#include <string>

#include "constraint/rules/rule.h"
#include "constraint/rules/text_rule.h"

namespace suri {

// In a phrase, this stands for optional white space: one space, or a line end and an indent.
inline constexpr char kGap = '~';
inline constexpr int kMaxIndent = 64;
inline constexpr std::string_view kBlanks = " \t\r\n";

// What a reply may be. Once built it never changes, and is safe to share between threads.
class Grammar {
 public:
  using RuleId = constraint::RuleId;

  RuleId root = constraint::kNoRule;
  std::string prefix;          // the start of the text, which is part of the prompt
  std::vector<Token> spelled;  // control tokens that count as their spelling

  // A text that starts with `marker`, after any blanks, must match `marked` from there on.
  std::string marker;
  RuleId marked = constraint::kNoRule;

  // What a rule takes after it has read `text`, or the token that is spelled so.
  struct Remainder {
    RuleId rule;
    std::string text;
    std::optional<Token> token;
  };
  const std::vector<Remainder>& remainders() const { return remainders_; }

  const constraint::Rule& rule(RuleId id) const { return *rules_[id]; }

  // A rule may be called before it is defined.
  RuleId declare();
  RuleId define(RuleId id, std::unique_ptr<constraint::Rule> rule);
  RuleId add(std::unique_ptr<constraint::Rule> rule) { return define(declare(), std::move(rule)); }

  RuleId literal(std::string_view bytes);
  RuleId phrase(std::string_view text);
  RuleId text(constraint::Texts texts, constraint::TextOptions options = {});
  RuleId sequence(const std::vector<RuleId>& parts);
  RuleId choice(const std::vector<RuleId>& options, RuleId declared = constraint::kNoRule);
  RuleId optional(RuleId part) { return choice({part, phrase("")}); }
  RuleId repeated(RuleId part);           // any number of times
  RuleId remainder(Remainder remainder);  // nothing may follow it

 private:
  std::vector<std::unique_ptr<const constraint::Rule>> rules_;
  std::map<std::string, RuleId, std::less<>> phrases_;
  std::vector<Remainder> remainders_;
};

}  // namespace suri
