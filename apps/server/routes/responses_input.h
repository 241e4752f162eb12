#pragma once

#include "server/routes/routes.h"

namespace suri::server {

// The items of the response that the request carries on, if any, and then its own input.
Json read_items(Call& call);

// The items, with the request's instructions and tools, as a chat in the form of chat completions.
Json chat_of_items(const Json& items, Call& call);

}  // namespace suri::server
