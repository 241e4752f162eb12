#include "server/routes/generation.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace suri::server {

Ask read_ask(Call& call) {
  const Service& service = call.service;
  Fields& body = call.body;
  Ask ask{{service.options.request, service.options.chat, !service.options.has_seed,
           service.options.drafts.options.limits}};
  read_reply_settings(body, service.lexicon(), ask);
  ask.request.adapters = service.read_adapters(body);
  if (const int slot = body.within("id_slot", -1, kMaxSlots - 1).value_or(-1); slot >= 0) ask.slot = slot;
  body.read({"stream"}, ask.is_stream);
  body.read({"timings_per_token"}, ask.times_each_piece);
  ask.request.reports_progress = body.get("return_progress", false) && ask.is_stream;
  return ask;
}

void read_logprobs_count(Fields& body, Request& request) {
  if (const Json* logprobs = body.find("logprobs"); logprobs != nullptr && *logprobs != false)
    request.logprobs = *logprobs == true ? 0 : *body.within("logprobs", 0, kMaxListedTokens);
}

Ask read_ask_of_any_length(Call& call) {
  Ask ask = read_ask(call);
  ask.must_fit = false;
  return ask;
}

void check_length(size_t tokens, const Service& service, const std::string& field) {
  if (tokens == 0) reject(field, "it is empty");
  check_prompt_tokens(tokens, service.max_length(), field);
}

std::vector<Request> raw_requests(const Ask& ask, std::span<const Prompt> prompts, const Service& service) {
  if (prompts.size() * ask.request.completions > kMaxResults)
    reject("n", fmt::format("the prompts would have more than {} completions in all", kMaxResults));
  check_copies(ask.request, prompts.size());

  Request request = ask.request;
  request.starts_text = service.model.decoder_start.has_value();
  request.reasoning_budget = -1;  // the server's is for chats
  request.unread_logprobs = std::make_shared<std::atomic<size_t>>();
  if (ask.chat.constraint) request.grammar = compile_constraint(*ask.chat.constraint, service.tokenizer);
  std::vector<Request> requests;
  PictureReader pictures = service.picture_reader();
  if (prompts.size() > 1) pictures.survey(prompts);
  for (const Prompt& prompt : prompts) {
    if (prompt.pictures.empty()) {
      requests.emplace_back(request).prompt = prompt.tokens;
    } else {
      requests.push_back(pictures.fill(*prompt.text, prompt.pictures, service.tokenizer, request));
    }
    if (ask.has_random_seed) request.sampling.seed += request.completions;
  }
  return requests;
}

Json picture_part(Call& call, std::string url, std::string field) {
  check_picture_count(call.pictures.size() + 1, field);
  call.pictures.push_back({.url = std::move(url), .field = std::move(field)});
  return {{"type", "image_url"}, {"image_url", {{"url", std::to_string(call.pictures.size() - 1)}}}};
}

bool is_offered(Fields& tool, const std::string& usual_type, const Service& service) {
  const auto type = tool.get("type", usual_type);
  if (type == usual_type || service.options.skips_hosted_tools) return type == usual_type;
  throw UnsupportedError(
      "{}: only functions can be called, not {}; --skip-hosted-tools leaves such tools out",
      tool.name("type"), quote(type));
}

void copy_tool_fields(Call& call, Json& chat) {
  read_tool_fields(call.body, chat);
  Json& tools = chat["tools"];
  if (!tools.is_array()) return;
  Json offered = Json::array();
  for (size_t index = 0; index < tools.size(); ++index) {
    Fields tool(tools[index], fmt::format("tools[{}]", index));
    if (is_offered(tool, "function", call.service)) offered.push_back(std::move(tools[index]));
  }
  tools = std::move(offered);
}

PreparedChat prepare_chat(Call& call, Json chat, const Ask& ask) {
  const ChatOptions options = call.service.picture_reader().options_for(ask.chat, ask.must_fit);
  const ChatOptions own =
      read_template_fields(call.body, Json::parse(call.service.options.template_arguments), options, chat);
  return call.service.chat_format(!chat.value("tools", Json()).empty()).prepare(chat, own);
}

Request chat_request_for(Call& call, Json chat, const Ask& ask) {
  PreparedChat prepared = prepare_chat(call, std::move(chat), ask);
  if (!call.pictures.empty()) {
    for (ChatImage& image : prepared.images) {
      const ChatImage& given = call.pictures.at(std::stoul(image.url));
      image = {given.url, given.field, image.span};
    }
  }
  return call.service.picture_reader().fill(prepared, call.service.tokenizer, ask.request);
}

Work start_work(Service& service, const Ask& ask, std::vector<Request> requests, const std::string& field) {
  for (const Request& request : requests) check_length(request.prompt.size(), service, field);
  SlotText last{requests.back().prompt, ask.request.adapters.key(), ask.request.adapters};
  Work work{.results_each = requests[0].completions,
            .results_per_prompt = ask.request.completions,
            .has_logprobs = ask.request.logprobs.has_value(),
            .pixels = service.pixels.take(requests)};
  for (Request& request : requests) work.streams.push_back(service.engine.generate(std::move(request)));
  work.slot = service.slots.occupy(ask.slot, std::move(last));
  return work;
}

}  // namespace suri::server
