#pragma once

#include "server/routes/generation.h"

namespace suri::server {

// A request of Anthropic's as a chat in OpenAI's form. It also sets the reasoning's budget.
Json read_anthropic_chat(Call& call, Ask& ask);

}  // namespace suri::server
