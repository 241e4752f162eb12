#include <nlohmann/json.hpp>

#include "capi/stream.h"
#include "protocol/descriptions.h"

using namespace suri;
using namespace suri::capi;

namespace {

struct Ending {
  Finish finish;
  suri_finish code;
  const char* name;
};

// A result that failed never reaches the caller.
constexpr Ending kEndings[] = {{Finish::kEnd, SURI_FINISH_END, "end"},
                               {Finish::kToolCalls, SURI_FINISH_TOOL_CALLS, "tool_calls"},
                               {Finish::kStopString, SURI_FINISH_STOP_STRING, "stop_string"},
                               {Finish::kMaxTokens, SURI_FINISH_MAX_TOKENS, "max_tokens"},
                               {Finish::kContextFull, SURI_FINISH_CONTEXT_FULL, "context_full"},
                               {Finish::kCancelled, SURI_FINISH_CANCELLED, "cancelled"}};

const Ending* ending_of(const suri_result* result) {
  for (const Ending& ending : kEndings) {
    if (result != nullptr && result->value.finish == ending.finish) return &ending;
  }
  return nullptr;
}

template <class List>
auto* items_of(const suri_result* result, List Result::*member, size_t* count) {
  if (count != nullptr) *count = result ? (result->value.*member).size() : 0;
  return result ? (result->value.*member).data() : nullptr;
}

Json describe_result(const suri_result& whole) {
  const Result& result = whole.value;
  Json json = {{"index", result.index}};
  if (!result.text.empty()) json["text"] = result.text;
  if (!result.reasoning.empty()) json["reasoning"] = result.reasoning;
  if (!result.tokens.empty()) json["tokens"] = result.tokens;
  for (const ToolCall& call : result.calls) {
    Json& entry = json["tool_calls"].emplace_back(Json{{"index", call.index}});
    if (!call.id.empty()) entry.update({{"id", call.id}, {"name", call.name}});
    entry["arguments"] = call.arguments;
  }
  if (!result.logprobs.empty())
    json["logprobs"] = describe_logprobs(result.logprobs, whole.model->tokenizer, false);
  const Ending* ending = ending_of(&whole);
  if (ending == nullptr) {
    add_progress(result, json);
    return json;
  }
  json["finish"] = ending->name;
  if (!result.stop_string.empty()) json["stop_string"] = result.stop_string;
  if (whole.is_truncated) json["truncated"] = true;
  const Timings& timings = result.timings;
  json["usage"] = {{"prompt_tokens", timings.prompt_tokens},
                   {"cached_tokens", timings.cached_tokens},
                   {"completion_tokens", timings.generated_tokens},
                   {"reasoning_tokens", timings.reasoning_tokens}};
  json["timings"] = describe_timings(timings);
  return json;
}

}  // namespace

size_t suri_result_index(const suri_result* result) { return result ? result->value.index : 0; }

suri_finish suri_result_finish(const suri_result* result) {
  const Ending* ending = ending_of(result);
  return ending ? ending->code : SURI_FINISH_NONE;
}

const char* suri_result_text(const suri_result* result, size_t* size) {
  return items_of<std::string>(result, &Result::text, size);
}

const char* suri_result_reasoning(const suri_result* result, size_t* size) {
  return items_of<std::string>(result, &Result::reasoning, size);
}

const suri_token* suri_result_tokens(const suri_result* result, size_t* count) {
  return items_of(result, &Result::tokens, count);
}

const float* suri_result_embedding(const suri_result* result, size_t* count) {
  return items_of(result, &Result::embedding, count);
}

suri_status suri_result_json(const suri_result* result, suri_buffer** out) {
  return produce(out, [&] { return json_buffer(describe_result(required(result, "result"))); });
}
