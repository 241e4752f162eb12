#include "constraint/interner.h"

#include <xxhash.h>

namespace suri::constraint {

uint64_t hash_bytes(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace suri::constraint
