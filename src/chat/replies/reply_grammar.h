#pragma once

#include <optional>

#include "chat/replies/reply.h"
#include "constraint/constraint.h"

namespace suri {

struct ReplyDemands {
  bool needs_call = false;
  bool bans_calls = false;
  bool allows_parallel_calls = true;
  std::optional<Constraint> constraint;  // on the answer
};

// The replies that the parser can read with this syntax, and that meet the demands. Null if any text will do.
// Sets the syntax's `answer_gap`.
std::shared_ptr<const Grammar> make_reply_grammar(ReplySyntax& syntax, const ReplyDemands& demands,
                                                  const Tokenizer& tokenizer);

// The control tokens in the markers of a syntax.
std::vector<Token> find_marker_tokens(const ReplySyntax& syntax, const Tokenizer& tokenizer);

}  // namespace suri
