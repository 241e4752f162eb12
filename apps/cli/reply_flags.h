#pragma once

#include "cli/flags.h"
#include "engine/request.h"

namespace suri::cli {

// The flags that say where a reply ends.
void add_reply_flags(Flags& flags, Request& request);

// After they are parsed.
void settle_reply_flags(Request& request, bool reads_escapes);

}  // namespace suri::cli
