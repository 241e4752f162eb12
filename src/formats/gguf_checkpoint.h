#pragma once

#include <string>

#include "formats/checkpoint.h"

namespace suri {

// A GGUF file, together with its sibling shards if it is one.
Checkpoint open_gguf(const std::string& path);

}  // namespace suri
