#pragma once

#include "engine/job.h"
#include "engine/reply_writer.h"
#include "text/tokenizer.h"

namespace suri {

// A job for each completion. They share the prompt's state as any texts with a common start do.
Submission prepare_generation(Context& context, const IndexedTokenizer& vocabulary, Request request);

}  // namespace suri
