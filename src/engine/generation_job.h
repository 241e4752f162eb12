#pragma once

#include "engine/job.h"
#include "text/tokenizer.h"

namespace suri {

// A job for each completion. They share the prompt's state as any texts with a common start do.
Submission prepare_generation(Context& context, const Tokenizer& tokenizer, Request request);

}  // namespace suri
