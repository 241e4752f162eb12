#pragma once

#include "chat/history/chat_image.h"
#include "chat/replies/reply.h"

// Checks the parts of a request in OpenAI's form, and brings them into one shape. Errors name the field.
namespace suri {

inline constexpr size_t kMaxTools = 4096;
inline constexpr size_t kMaxMessages = 65536;

// The size of the messages' texts, without their pictures. What is malformed counts as nothing.
size_t content_bytes(const Json& messages);

// Each message has a `role` other than "developer". Its `content` is a string, or a list of strings and
// indices into `images`, which gets the pictures; if it is null, they are refused. Each call has an `id` and
// an object for `arguments`, and each result has the `tool_call_id` and the `name` of its call.
Json tidy_messages(const Json& messages, std::vector<ChatImage>* images);

// Each has a `function` with a `name`, a `description` and `parameters` with `properties`.
Json tidy_tools(const Json& tools);

// The same with one type for each value and a description for each property, for templates that expect that.
Json simplify_tools(Json tools);

bool has_calls(const Json& message);

}  // namespace suri
