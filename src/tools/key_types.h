#pragma once

#include "formats/gguf_keys.h"

namespace suri {

// The keys in the types that llama.cpp insists on, whether a config wrote 8 or 8.0. The general ones come
// first, and the tokenizer's last.
GgufKeys with_gguf_types(const Metadata& metadata);

}  // namespace suri
