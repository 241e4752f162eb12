#pragma once

#include "engine/job.h"

namespace suri {

// A job for each input.
Submission prepare_embedding(Context& context, EmbeddingRequest request);

}  // namespace suri
