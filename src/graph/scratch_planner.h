#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace suri {

inline constexpr size_t kScratchAlignment = 64;

// A buffer that is in use from one stage to another, both included.
struct Lifetime {
  size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ScratchPlan {
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

// Places the buffers in one block, so that those which are in use together do not overlap.
ScratchPlan plan_scratch(std::span<const Lifetime> buffers);

}  // namespace suri
