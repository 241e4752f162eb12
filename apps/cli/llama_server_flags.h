#pragma once

#include "cli/flags.h"

namespace suri::cli {

// Adds those of llama-server's flags that have no meaning here, and reads its LLAMA_ARG_ variables.
void accept_llama_server_flags(Flags& flags);

}  // namespace suri::cli
