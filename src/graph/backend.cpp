#include "graph/backend.h"

#include "base/error.h"

namespace suri {

void check_cache_types(const Capacity& capacity) {
  using enum TensorType;
  for (const auto& [type, part] :
       {std::pair(capacity.key_type, "keys"), std::pair(capacity.value_type, "values")}) {
    if (type == kF16 || type == kF32 || type == kQ8_0 || type == kQ4_0) continue;
    throw UnsupportedError("the cache cannot hold {} of type {}; use F16, F32, Q8_0 or Q4_0", part,
                           type_info(type).name);
  }
}

}  // namespace suri
