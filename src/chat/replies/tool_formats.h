#pragma once

#include <span>
#include <vector>

#include "constraint/schema/notation.h"

namespace suri {

// In the phrases of a tool format, besides the gap '~' of grammar.h.
inline constexpr char kToolName = '@';
inline constexpr char kCallId = '#';
inline constexpr size_t kCallIdLength = 9;  // letters and digits, as Mistral's templates demand

// How a family of models writes calls. This one description gives the constraint, the parser and the writer:
//   start head ARGUMENTS tail (between head ARGUMENTS tail)* end
struct ToolFormat {
  std::string_view name;
  std::vector<std::string_view> signs;  // a template that has all of these uses the format
  std::string_view start;               // in free text, this or else a head is what sets off the constraint
  std::vector<std::string_view> heads;  // alternatives, the usual one first
  const Notation* arguments = &kJsonNotation;
  std::vector<std::string_view> tails = {""};
  std::string_view between;  // empty if a reply has at most one call
  std::string_view end;
  bool has_afterword = false;  // text may follow the calls
};

// The last is the generic one, for a template that has no signs.
std::span<const ToolFormat> tool_formats();
const ToolFormat& tool_format_of(std::string_view template_source);

// How a family of models sets its reasoning apart. All are literal.
struct ReasoningStyle {
  std::string_view sign;
  std::string_view open;
  std::string_view close;
  // For replies made of several messages: what the prompt has of the first, and what comes before an answer.
  std::string_view lead;
  std::string_view answer;
  std::vector<std::string_view> silent;  // other markers, which are no part of the answer
};

// Null for a template that has no sign of one.
const ReasoningStyle* reasoning_style_of(std::string_view template_source);
const ReasoningStyle& usual_reasoning_style();

}  // namespace suri
