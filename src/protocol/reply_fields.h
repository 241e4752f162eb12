#pragma once

#include "chat/chat_format.h"
#include "engine/request.h"
#include "protocol/prompt_fields.h"

// The fields of a request that shape its reply. What a body leaves out stays as it is.
namespace suri {

struct ReplySettings {
  Request request;  // without its prompt
  ChatOptions chat;
  bool has_random_seed = true;
  DraftLimits usual_drafts;  // the engine's
};

// The samplers' settings and the seed. Returns whether the seed is a random one.
bool read_seeded_sampling(Fields& body, const Lexicon& lexicon, bool usually_random,
                          SamplingOptions& sampling);

void read_reply_settings(Fields& body, const Lexicon& lexicon, ReplySettings& settings);

// Refuses settings that would take too much memory, with a copy for each completion of each prompt.
void check_copies(const Request& request, size_t prompts);

// Copies the tools, and the fields that say how to use them.
void read_tool_fields(Fields& body, Json& chat);

// Puts the template's variables into `chat`, over `arguments`. Any that `chat` has are the caller's way with
// reasoning, for when nothing else says.
ChatOptions read_template_fields(Fields& body, Json arguments, const ChatOptions& options, Json& chat);

}  // namespace suri
