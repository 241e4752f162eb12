#pragma once

#include "chat/replies/reply.h"

namespace suri {

// Splits a reply into its reasoning, its text and its calls, as it arrives. However the reply is cut into
// pieces, the parts add up to the same. Nothing in a reply is an error: what is no call is text.
class ReplyParser {
 public:
  // The syntax must outlive it. The calls' ids depend only on `seed`.
  ReplyParser(const ReplySyntax& syntax, uint64_t seed);
  ~ReplyParser();

  // Both append to `parts`.
  void push(std::string_view text, ReplyParts& parts);
  void finish(ReplyParts& parts);

  bool is_reasoning() const;
  bool has_calls() const;
  bool has_broken_call() const;  // whose arguments were cut off or malformed

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace suri
