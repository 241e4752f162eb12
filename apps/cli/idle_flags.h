#pragma once

#include "cli/flags.h"

namespace suri::cli {

// Adds those of llama.cpp's flags that have no meaning here, and `own_switches`, as in "-a,--all; --more".
void accept_idle_flags(Flags& flags, std::string_view own_switches);

}  // namespace suri::cli
