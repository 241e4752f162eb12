#pragma once

#include "formats/metadata.h"

namespace suri {

// Adds what a generation_config.json recommends to `keys`, as `recommended_sampling` reads it from GGUF.
void export_recommended_sampling(const Metadata& generation, Metadata& keys);

}  // namespace suri
