#pragma once

#include <cstddef>
#include <cstdint>

namespace suri {

// The same on every machine and in every version. Not for secrets.
uint64_t hash_bytes(const void* bytes, size_t size);

// Differs from run to run, so that a file cannot choose keys that collide in a table.
uint64_t table_seed();

}  // namespace suri
