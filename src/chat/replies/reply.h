#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/types.h"

namespace suri {

struct ToolFormat;
struct ReasoningStyle;

// A call; or, in a stream, what is new of it. Then only its first piece has the id and the name.
struct ToolCall {
  int index = 0;
  std::string id;
  std::string name;
  std::string arguments;  // a JSON object

  bool operator==(const ToolCall&) const = default;
};

struct ReplyParts {
  std::string text;
  std::string reasoning;
  std::vector<ToolCall> calls;

  // Moves a later piece onto the end of this one, and leaves it empty.
  void take(ReplyParts& piece);
  bool operator==(const ReplyParts&) const = default;
};

struct Tool {
  std::string name;
  std::shared_ptr<const Json> parameters;  // a schema
};

// How the reply to one prompt is to be read.
struct ReplySyntax {
  const ReasoningStyle* reasoning = nullptr;  // null if there can be none
  bool splits_reasoning = true;               // or it stays in the text, with its markers
  bool repeats_prefix = false;                // in the parts of the reply
  size_t answer_gap = SIZE_MAX;        // the most blanks after the reasoning that are no part of the answer
  const ToolFormat* format = nullptr;  // null if there can be no calls
  std::vector<Tool> tools;
  std::string prefix;                // the start of the reply, which is part of the prompt
  std::vector<Token> spelled;        // the control tokens of the markers
  std::vector<Token> reasoning_end;  // what to force when the reasoning has used up its budget
};

}  // namespace suri
