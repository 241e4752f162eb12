// OpenAI's /v1/responses.
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "protocol/sampling_fields.h"
#include "server/routes/blocks.h"
#include "server/routes/generation.h"
#include "server/routes/responses_input.h"
#include "server/routes/wording.h"

namespace suri::server {
namespace {

// The response before it has any output.
Json blank_response(Call& call, const Request& request) {
  const Json settings = describe_settings(request);
  return {{"id", random_id("resp_")},
          {"object", "response"},
          {"created_at", std::time(nullptr)},
          {"status", "in_progress"},
          {"model", call.service.name()},
          {"output", Json::array()},
          {"usage", nullptr},
          {"error", nullptr},
          {"incomplete_details", nullptr},
          {"temperature", settings["temperature"]},
          {"top_p", settings["top_p"]},
          {"truncation", "disabled"},
          {"store", call.body.get("store", true)}};
}

// The fields of the request that a response repeats.
Json echoed_fields(Fields& body) {
  static const Json usual =
      Json::parse(R"({"instructions": null, "max_output_tokens": null, "previous_response_id": null,
      "reasoning": null, "metadata": {}, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
      "text": {"format": {"type": "text"}}})");
  Json echoed = usual;
  for (const auto& [key, value] : usual.get_ref<const Json::object_t&>()) {
    if (const Json* given = body.find(key)) echoed[key] = *given;
  }
  return echoed;
}

// From the texts of two lists, or of two objects, of which the first is not empty.
std::string joined_json(std::string_view first, std::string_view second) {
  return fmt::format("{}{}{}", first.substr(0, first.size() - 1), second.size() > 2 ? "," : "",
                     second.substr(1));
}

// They would be most of a stored conversation, and are not read again.
Json without_logprobs(Json output) {
  for (Json& item : output) {
    if (item["type"] == "message") item["content"][0].erase("logprobs");
  }
  return output;
}

class ResponsePresenter final : public BlockPresenter {
 public:
  ResponsePresenter(Json response, const Json& echoed, const Json& items, Service& service)
      : response_(std::move(response)),
        echoed_(dump(echoed)),
        items_(response_["store"] == true ? dump(items) : ""),
        service_(service) {}

  size_t held_bytes() const override { return echoed_.size() + items_.size(); }

  std::string whole(std::span<const Result> results) override {
    note_logprobs(results[0]);
    const std::vector<Block> blocks = blocks_of(results[0]);
    for (const Block& block : blocks) {
      blocks_.push_back(block);
      response_["output"].push_back(
          closed_item(&block == &blocks.back() && is_cut_short(*results[0].finish)));
    }
    conclude(results[0]);
    return response_text();
  }

  void begin(Events& events) override {
    send_response("created", events);
    send_response("in_progress", events);
  }

  void add(const Result& piece, Events& events) override {
    note_logprobs(piece);
    BlockPresenter::add(piece, events);
  }

  void end(std::span<const Result> results, Events& events) override {
    conclude(results[0]);
    send_response(response_["status"].get<std::string>(), events);
  }

  void fail(const Failure& failure, Events& events) override {
    response_.update({{"status", "failed"},
                      {"error",
                       {{"code", failure.status < 500 ? "invalid_prompt" : "server_error"},
                        {"message", failure.message}}}});
    send_response("failed", events);
  }

 private:
  const Block& block() const { return blocks_.back(); }
  bool is_text() const { return block().kind == Block::Kind::kText; }
  bool is_call() const { return block().kind == Block::Kind::kCall; }
  std::string text_event() const {
    return is_call() ? "function_call_arguments" : is_text() ? "output_text" : "reasoning_text";
  }

  std::string item_id() const {
    const char* start = is_call() ? "fc" : is_text() ? "msg" : "rs";
    return fmt::format("{}{}{}", start, response_["id"].get_ref<const std::string&>().substr(4),
                       blocks_.size());
  }

  // Those of the reasoning's tokens, and of the one that ends the reply, are left out.
  void note_logprobs(const Result& piece) {
    const int first = piece.timings.generated_tokens - static_cast<int>(piece.logprobs.size());
    for (int step = std::max(piece.timings.reasoning_tokens - first, 0); step < std::ssize(piece.logprobs);
         ++step) {
      if (!service_.tokenizer.ends_generation(piece.logprobs[step].chosen.token))
        logprobs_.push_back(piece.logprobs[step]);
    }
  }

  Json logprobs_from(size_t first) const {
    return describe_logprobs(std::span(logprobs_).subspan(first), service_.tokenizer, false);
  }

  Json part() const {
    Json part = {{"type", text_event()}, {"text", block().text}};
    if (is_text())
      part.update({{"annotations", Json::array()},
                   {"logprobs", block().text.empty() ? Json::array() : logprobs_from(0)}});
    return part;
  }

  Json open_item() const {
    Json item = {{"id", item_id()}, {"status", "in_progress"}};
    if (is_call()) {
      item.update({{"type", "function_call"},
                   {"call_id", block().call_id},
                   {"name", block().name},
                   {"arguments", block().text}});
    } else if (is_text()) {
      item.update({{"type", "message"}, {"role", "assistant"}, {"content", Json::array()}});
    } else {
      item.update({{"type", "reasoning"}, {"summary", Json::array()}, {"content", Json::array()}});
    }
    return item;
  }

  Json closed_item(bool is_cut) const {
    Json item = open_item();
    item["status"] = is_cut ? "incomplete" : "completed";
    if (!is_call()) item["content"].push_back(part());
    return item;
  }

  void send(const std::string& type, const Json& fields, Events& events) {
    Json event = {{"type", "response." + type}, {"sequence_number", events_sent_++}};
    event.update(fields);
    events.send_named(event);
  }

  std::string response_text() const { return joined_json(dump(response_), echoed_); }

  void send_response(std::string_view type, Events& events) {
    events.send_named(fmt::format("response.{}", type),
                      fmt::format(R"({{"type":"response.{}","sequence_number":{},"response":{}}})", type,
                                  events_sent_++, response_text()));
  }

  void send_for_item(const std::string& type, Json fields, Events& events) {
    fields.update({{"item_id", item_id()}, {"output_index", blocks_.size() - 1}});
    if (!is_call()) fields["content_index"] = 0;
    send(type, fields, events);
  }

  void open_block(Events& events) override {
    send("output_item.added", {{"output_index", blocks_.size() - 1}, {"item", open_item()}}, events);
    if (!is_call()) send_for_item("content_part.added", {{"part", part()}}, events);
  }

  void extend_block(const std::string& text, Events& events) override {
    Json fields = {{"delta", text}};
    if (is_text()) fields["logprobs"] = logprobs_from(std::exchange(logprobs_sent_, logprobs_.size()));
    send_for_item(text_event() + ".delta", std::move(fields), events);
  }

  void close_block(bool is_cut, Events& events) override {
    Json fields =
        is_call() ? Json{{"arguments", block().text}, {"name", block().name}} : Json{{"text", block().text}};
    if (is_text()) fields["logprobs"] = logprobs_from(0);
    send_for_item(text_event() + ".done", std::move(fields), events);
    if (!is_call()) send_for_item("content_part.done", {{"part", part()}}, events);
    response_["output"].push_back(closed_item(is_cut));
    send("output_item.done", {{"output_index", blocks_.size() - 1}, {"item", response_["output"].back()}},
         events);
  }

  void conclude(const Result& result) {
    const Timings& timings = result.timings;
    const bool is_cut = is_cut_short(*result.finish);
    response_.update({{"status", is_cut ? "incomplete" : "completed"},
                      {"completed_at", is_cut ? Json() : Json(std::time(nullptr))}});
    if (is_cut) response_["incomplete_details"] = {{"reason", "max_output_tokens"}};
    response_["usage"] = {
        {"input_tokens", timings.prompt_tokens},
        {"input_tokens_details", {{"cached_tokens", timings.cached_tokens}, {"cache_write_tokens", 0}}},
        {"output_tokens", timings.generated_tokens},
        {"output_tokens_details", {{"reasoning_tokens", timings.reasoning_tokens}}},
        {"total_tokens", timings.prompt_tokens + timings.generated_tokens}};
    if (items_.empty()) return;
    service_.responses.add({response_["id"].get<std::string>(), response_text(),
                            joined_json(items_, dump(without_logprobs(response_["output"])))});
  }

  Json response_;
  // As text, since a tree of small values takes twenty times the memory.
  std::string echoed_;
  std::string items_;  // empty unless the response is to be stored
  Service& service_;
  int events_sent_ = 0;
  std::vector<TokenLogprobs> logprobs_;
  size_t logprobs_sent_ = 0;
};

[[noreturn]] void throw_not_stored(std::string_view id) {
  throw Failure{404, fmt::format("the response {} is not stored, or no longer", quote(id))};
}

}  // namespace

HttpResponse create_response(Call& call) {
  Ask ask = read_ask(call);
  Fields& body = call.body;
  refuse_choices_and_logprobs(ask.request);
  if (body.find("prompt") != nullptr)
    reject("prompt", "stored prompts are not supported; give `instructions`");
  if (ask.request.logprobs_after_sampling) reject("post_sampling_probs", "this route has no place for them");
  body.find("truncation");  // it matters only for an input that is too long, which is refused in any case
  const auto included = body.get("include", std::vector<std::string>{});
  ask.chat.takes_prefill = false;
  constexpr int kMostListed = 20;  // as in the specification; the last events repeat them all
  const int likeliest = body.within("top_logprobs", 0, kMostListed).value_or(0);
  if (likeliest > 0 || std::ranges::count(included, "message.output_text.logprobs") > 0)
    ask.request.logprobs = likeliest;

  const Json items = read_items(call);
  auto presenter = std::make_unique<ResponsePresenter>(blank_response(call, ask.request), echoed_fields(body),
                                                       items, call.service);
  Work work =
      start_work(call.service, ask, {chat_request_for(call, chat_of_items(items, call), ask)}, "input");
  return answer_with(std::move(work), std::move(presenter), ask.is_stream, call.service.metrics);
}

HttpResponse count_response_tokens(Call& call) {
  Ask ask = read_ask_of_any_length(call);
  ask.chat.takes_prefill = false;
  const Request request = chat_request_for(call, chat_of_items(read_items(call), call), ask);
  return {200, dump({{"object", "response.input_tokens"}, {"input_tokens", request.prompt.size()}})};
}

HttpResponse get_response(Call& call) {
  if (call.parameter.find('/') != std::string_view::npos ||
      call.query.find("stream=true") != std::string_view::npos)
    throw UnsupportedError(
        "of a stored response, only the whole can be had: no stream, and no list of its input");
  const auto entry = call.service.responses.find(call.parameter);
  if (!entry) throw_not_stored(call.parameter);
  return {200, entry->response};
}

HttpResponse delete_response(Call& call) {
  if (!call.service.responses.erase(call.parameter)) throw_not_stored(call.parameter);
  return {200, dump({{"id", call.parameter}, {"object", "response"}, {"deleted", true}})};
}

}  // namespace suri::server
