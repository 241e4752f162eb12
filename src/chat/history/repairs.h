#pragma once

#include "chat/history/abilities.h"
#include "chat/history/own_text.h"
#include "chat/replies/reply.h"

namespace suri {

// Rewrites tidy messages, as little as it can, so that the template shows all that they say.
// `tools`, unless empty, are described in the system message.
Json fit_messages(Json messages, const Json& tools, const TemplateAbilities& can, const ToolFormat& format,
                  OwnText& own);

}  // namespace suri
