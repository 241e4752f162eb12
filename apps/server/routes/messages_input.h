#pragma once

#include "server/routes/generation.h"

namespace suri::server {

// A request of Anthropic's as a chat in OpenAI's form.
Json read_anthropic_chat(Call& call);

}  // namespace suri::server
