#pragma once

#include <functional>

#include "chat/replies/reply.h"

namespace suri {

// Writes calls as a model would, for a template that does not. `calls` is a list in OpenAI's form, with
// objects for arguments. The format's own text goes through `mark`.
std::string write_calls(const ToolFormat& format, const Json& calls,
                        const std::function<std::string(std::string_view)>& mark);

// Letters and digits.
std::string make_call_id(uint64_t seed);

}  // namespace suri
