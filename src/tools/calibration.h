#pragma once

#include "engine/context.h"
#include "tools/chunks.h"
#include "tools/importance.h"

namespace suri {

// Runs the chunks through a context that tallies its inputs, and has run nothing else. Its model was built
// from `stored`, whose tensors the tallies then fit.
Importance measure_importance(Context& context, const Checkpoint& stored, const Chunks& chunks,
                              const ChunkProgress& progress);

}  // namespace suri
