#include "chat/replies/reply.h"

namespace suri {

// Both keep their memory, so that a steady stream of text allocates nothing.
void ReplyParts::take(ReplyParts& piece) {
  text += piece.text;
  reasoning += piece.reasoning;
  for (ToolCall& call : piece.calls) {
    if (calls.empty() || calls.back().index != call.index) {
      calls.push_back(std::move(call));
    } else {
      calls.back().arguments += call.arguments;
    }
  }
  piece.text.clear();
  piece.reasoning.clear();
  piece.calls.clear();
}

}  // namespace suri
