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

// The request with the chat's prompt, the boundaries of its messages, and its rules for the reply.
Request chat_request(const PreparedChat& prepared, const Tokenizer& tokenizer, Request request = {});

}  // namespace suri
