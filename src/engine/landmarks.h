#pragma once

#include <set>

#include "chat/chat_format.h"
#include "engine/request.h"

namespace suri {

// The lengths of a prompt at which a snapshot is the likeliest to be used: where its first message ends,
// around its last ones, and just before its end.
std::set<int> find_landmarks(const Request& request, const Tokenizer& tokenizer);

// The one of them to keep for longest.
int choose_anchor(const std::set<int>& landmarks);

// The offsets in a prompt's text at which a later prompt may well part from it. `spans` are sorted.
std::vector<size_t> message_boundaries(std::span<const MessageSpan> spans);

// How many tokens of `whole` stay the same, whatever follows the text that `start` encodes.
int lasting_tokens(std::span<const Token> start, std::span<const Token> whole);

// The request with the chat's rules for the reply.
Request with_reply_rules(const PreparedChat& prepared, Request request);

// The same with its prompt, and the boundaries of its messages. image_prompt.h has one that takes pictures.
Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, Request request = {});

}  // namespace suri
