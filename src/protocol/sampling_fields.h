#pragma once

#include "engine/request.h"
#include "protocol/fields.h"
#include "text/tokenizer.h"

// The settings of a reply under llama-server's names, which include OpenAI's.
namespace suri {

// All but the seed. What the body leaves out stays as it is.
void read_sampling(Fields& body, const Tokenizer& tokenizer, SamplingOptions& options);

Json describe_settings(const Request& request);

}  // namespace suri
