#pragma once

#include "protocol/prompt_fields.h"
#include "protocol/reply_fields.h"
#include "server/answer.h"
#include "server/routes/routes.h"

// What the routes that generate have in common.
namespace suri::server {

struct Ask : ReplySettings {
  std::optional<int> slot;
  bool is_stream = false;
  bool must_fit = true;  // the context
  bool times_each_piece = false;
};

// The fields that every such route takes, over the server's defaults.
Ask read_ask(Call& call);
Ask read_ask_of_any_length(Call& call);  // clients count tokens to learn how much to cut

// `logprobs` where it is a number, as for completions.
void read_logprobs_count(Fields& body, Request& request);

// Throws an error that names the field.
void check_length(size_t tokens, const Service& service, const std::string& field);

// A request for each prompt, which the reply continues.
std::vector<Request> raw_requests(const Ask& ask, std::span<const Prompt> prompts, const Service& service);

// A part of a message in OpenAI's form, for a picture that another protocol gave. It names the picture by its
// place in the call, so that an error can name the client's own field.
Json picture_part(Call& call, std::string url, std::string field);

// False for a tool that is no function, if the server is to skip those; otherwise it throws for one.
bool is_offered(Fields& tool, const std::string& usual_type, const Service& service);
void copy_tool_fields(Call& call, Json& chat);

// `chat` has the messages and the tools in OpenAI's form; the body adds the template's arguments. Any that
// `chat` has are the route's way with reasoning, for when neither the body nor a flag says.
PreparedChat prepare_chat(Call& call, Json chat, const Ask& ask);
Request chat_request_for(Call& call, Json chat, const Ask& ask);

// `field` is the one to blame for a prompt that is too long.
Work start_work(Service& service, const Ask& ask, std::vector<Request> requests, const std::string& field);

}  // namespace suri::server
