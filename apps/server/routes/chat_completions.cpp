// /v1/chat/completions and /apply-template.
#include <nlohmann/json.hpp>

#include "server/routes/generation.h"
#include "server/routes/wording.h"

namespace suri::server {
namespace {

class ChatPresenter final : public ChoicesPresenter {
 public:
  ChatPresenter(const Style& style, const Request& request, const Tokenizer& tokenizer)
      : ChoicesPresenter(style),
        tokenizer_(tokenizer),
        choices_(request.completions),
        has_logprobs_(request.logprobs.has_value()),
        as_probabilities_(request.logprobs_after_sampling) {}

  void begin(Events& events) override {
    for (int index = 0; index < choices_; ++index)
      events.send(
          chunk_with(Json::array({choice(index, "delta", {{"role", "assistant"}, {"content", ""}})})));
  }

 private:
  static Json choice(int index, const char* key, Json message, Json logprobs = {},
                     std::optional<Finish> finish = {}) {
    return {{"index", index},
            {key, std::move(message)},
            {"logprobs", std::move(logprobs)},
            {"finish_reason", finish_reason(finish)}};
  }

  static void add_parts(const Result& reply, bool is_delta, Json& message) {
    if (!reply.text.empty()) message["content"] = reply.text;
    if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
    for (const ToolCall& call : reply.calls) {
      Json& entry = message["tool_calls"].emplace_back();
      if (is_delta) entry["index"] = call.index;
      if (!call.id.empty())
        entry.update({{"id", call.id}, {"type", "function"}, {"function", {{"name", call.name}}}});
      entry["function"]["arguments"] = call.arguments;
    }
  }

  // The token that ends the reply is no part of it.
  Json logprobs_of(const Result& reply) const {
    if (!has_logprobs_) return nullptr;
    std::span steps = reply.logprobs;
    if (!steps.empty() && tokenizer_.ends_generation(steps.back().chosen.token))
      steps = steps.first(steps.size() - 1);
    return {{"content", describe_logprobs(steps, tokenizer_, as_probabilities_)}, {"refusal", nullptr}};
  }

  Json whole_choice(const Result& result) override {
    Json message = {
        {"role", "assistant"}, {"content", result.calls.empty() ? Json("") : Json()}, {"refusal", nullptr}};
    add_parts(result, false, message);
    return choice(result.index, "message", std::move(message), logprobs_of(result), result.finish);
  }

  std::vector<Json> new_choices(const Result& piece) override {
    Json delta = Json::object();
    add_parts(piece, true, delta);
    Json logprobs = logprobs_of(piece);
    const bool is_progress = piece.tokens.empty() && !piece.finish;
    std::vector<Json> choices;
    if (!delta.empty() || is_progress || (has_logprobs_ && !logprobs["content"].empty()))
      choices.push_back(choice(piece.index, "delta", std::move(delta), std::move(logprobs)));
    if (piece.finish) choices.push_back(choice(piece.index, "delta", Json::object(), {}, piece.finish));
    return choices;
  }

  const Tokenizer& tokenizer_;
  int choices_;
  bool has_logprobs_;
  bool as_probabilities_;
};

Json read_chat(Call& call) {
  Json chat = {{"messages", call.body.require("messages")}};
  copy_tool_fields(call, chat);
  return chat;
}

}  // namespace

HttpResponse chat_completions(Call& call) {
  Ask ask = read_ask(call);
  const std::optional<int> likeliest = call.body.within("top_logprobs", 0, kMaxListedTokens);
  if (call.body.get("logprobs", false)) {
    ask.request.logprobs = likeliest.value_or(ask.request.logprobs.value_or(0));
  } else if (likeliest > 0) {
    reject("top_logprobs", "it needs \"logprobs\": true");
  }
  ask.chat.repeats_prefill = true;
  const ChoicesPresenter::Style style{
      random_id("chatcmpl-"),  call.service.name(),
      "chat.completion",       "chat.completion.chunk",
      ask.request.completions, call.body.object("stream_options").get("include_usage", false),
      ask.times_each_piece};
  Work work = start_work(call.service, ask, {chat_request_for(call, read_chat(call), ask)}, "messages");
  return answer_with(std::move(work),
                     std::make_unique<ChatPresenter>(style, ask.request, call.service.tokenizer),
                     ask.is_stream, call.service.metrics);
}

HttpResponse apply_template(Call& call) {
  const PreparedChat chat = prepare_chat(call, read_chat(call), read_ask_of_any_length(call));
  return {200, dump({{"prompt", without_added_bos(marked_text(chat), call.service.tokenizer)}})};
}

}  // namespace suri::server
