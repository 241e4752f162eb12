#pragma once

#include "engine/stream.h"

namespace suri::cli {

// Prints a reply as it arrives, and returns it: the reasoning on standard error, then the text, then each
// call as a line of JSON. Ctrl-C cancels it.
Result print_reply(Stream stream);

}  // namespace suri::cli
