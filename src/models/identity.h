#pragma once

#include <string>

#include "models/model.h"

namespace suri {

// The checkpoint's keys and the options that may change what it computes, as lines of text.
// State files are bound to this text, so it is made from what the user gave, never from how suri reads it,
// and its form must not change.
std::string describe_identity(const Checkpoint& checkpoint, const ModelOptions& options);

}  // namespace suri
