// Anthropic's /v1/messages.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/routes/blocks.h"
#include "server/routes/messages_input.h"
#include "server/routes/wording.h"

namespace suri::server {
namespace {

// A call that was cut off has no input to show.
Json input_of(const Block& call) {
  try {
    return parse_json(call.text, call.name);
  } catch (const Error&) {
    return Json::object();
  }
}

Json content_block(const Block& block) {
  if (block.kind == Block::Kind::kText) return {{"type", "text"}, {"text", block.text}};
  if (block.kind == Block::Kind::kReasoning)
    return {{"type", "thinking"}, {"thinking", block.text}, {"signature", ""}};
  return {{"type", "tool_use"}, {"id", block.call_id}, {"name", block.name}, {"input", input_of(block)}};
}

Json message_usage(const Timings& timings) {
  return {{"input_tokens", timings.prompt_tokens - timings.cached_tokens},
          {"cache_read_input_tokens", timings.cached_tokens},
          {"cache_creation_input_tokens", 0},
          {"output_tokens", timings.generated_tokens}};
}

Json stop_fields(const Result& result) {
  const char* reason = result.finish == Finish::kEnd           ? "end_turn"
                       : result.finish == Finish::kToolCalls   ? "tool_use"
                       : result.finish == Finish::kStopString  ? "stop_sequence"
                       : result.finish == Finish::kContextFull ? "model_context_window_exceeded"
                                                               : "max_tokens";
  return {{"stop_reason", reason},
          {"stop_sequence", result.finish == Finish::kStopString ? Json(result.stop_string) : Json()}};
}

class MessagePresenter final : public BlockPresenter {
 public:
  explicit MessagePresenter(std::string model) : model_(std::move(model)) {}

  Dialect dialect() const override { return Dialect::kAnthropic; }

  std::string whole(std::span<const Result> results) override {
    Json message = empty_message(results[0].timings);
    for (const Block& block : blocks_of(results[0])) message["content"].push_back(content_block(block));
    message.update(stop_fields(results[0]));
    return dump(message);
  }

  // It starts with the first piece, since only then is it known how much was cached.
  void add(const Result& piece, Events& events) override {
    if (!std::exchange(has_started_, true))
      events.send_named({{"type", "message_start"}, {"message", empty_message(piece.timings)}});
    BlockPresenter::add(piece, events);
  }

  void end(std::span<const Result> results, Events& events) override {
    events.send_named({{"type", "message_delta"},
                       {"delta", stop_fields(results[0])},
                       {"usage", message_usage(results[0].timings)}});
    events.send_named({{"type", "message_stop"}});
  }

 private:
  Json empty_message(const Timings& timings) const {
    return {{"id", random_id("msg_")},  {"type", "message"},
            {"role", "assistant"},      {"model", model_},
            {"content", Json::array()}, {"stop_reason", nullptr},
            {"stop_sequence", nullptr}, {"usage", message_usage(timings)}};
  }

  void send_delta(const char* type, const char* key, const std::string& text, Events& events) const {
    events.send_named({{"type", "content_block_delta"},
                       {"index", blocks_.size() - 1},
                       {"delta", {{"type", type}, {key, text}}}});
  }

  void open_block(Events& events) override {
    events.send_named({{"type", "content_block_start"},
                       {"index", blocks_.size() - 1},
                       {"content_block", content_block(blocks_.back())}});
  }

  void extend_block(const std::string& text, Events& events) override {
    switch (blocks_.back().kind) {
      case Block::Kind::kReasoning:
        return send_delta("thinking_delta", "thinking", text, events);
      case Block::Kind::kText:
        return send_delta("text_delta", "text", text, events);
      case Block::Kind::kCall:
        return send_delta("input_json_delta", "partial_json", text, events);
    }
  }

  void close_block(bool /*is_cut*/, Events& events) override {
    if (blocks_.back().kind == Block::Kind::kReasoning)
      send_delta("signature_delta", "signature", "", events);
    events.send_named({{"type", "content_block_stop"}, {"index", blocks_.size() - 1}});
  }

  std::string model_;
  bool has_started_ = false;
};

}  // namespace

HttpResponse create_message(Call& call) {
  const Ask ask = read_ask(call);
  refuse_choices_and_logprobs(ask.request);
  Json chat = read_anthropic_chat(call);
  Work work = start_work(call.service, ask, {chat_request_for(call, std::move(chat), ask)}, "messages");
  return answer_with(std::move(work), std::make_unique<MessagePresenter>(call.service.name()), ask.is_stream,
                     call.service.metrics);
}

HttpResponse count_message_tokens(Call& call) {
  const Ask ask = read_ask_of_any_length(call);
  return {200,
          dump({{"input_tokens", chat_request_for(call, read_anthropic_chat(call), ask).prompt.size()}})};
}

}  // namespace suri::server
