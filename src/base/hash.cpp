#include "base/hash.h"

#include <xxhash.h>

#include <chrono>

namespace suri {

uint64_t hash_bytes(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

uint64_t table_seed() {
  static const uint64_t seed = [] {
    const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
    return hash_bytes(&ticks, sizeof ticks);
  }();
  return seed;
}

}  // namespace suri
