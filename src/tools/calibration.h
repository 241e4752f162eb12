#pragma once

#include "engine/context.h"
#include "tools/chunks.h"
#include "tools/importance.h"

namespace suri {

// Runs the chunks through a context that tallies its inputs, and has run nothing else.
Importance measure_importance(Context& context, const Chunks& chunks, const ChunkProgress& progress);

}  // namespace suri
