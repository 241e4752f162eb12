#include "base/hash.h"

#include <xxhash.h>

namespace suri {

uint64_t hash_bytes(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace suri
