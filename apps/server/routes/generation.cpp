#include "server/routes/generation.h"

#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "engine/landmarks.h"
#include "server/routes/constraint_fields.h"
#include "server/routes/sampling_fields.h"

namespace suri::server {
namespace {

// True if it is a random one.
bool read_seed(Fields& body, const ServiceOptions& options, SamplingOptions& sampling) {
  const std::optional<int64_t> seed = body.optional<int64_t>("seed");
  const bool is_random = seed ? *seed == -1 || *seed == UINT32_MAX : !options.has_seed;
  if (is_random) {
    sampling.seed = std::random_device()() % UINT32_MAX;
  } else if (seed) {
    sampling.seed = *seed;
  }
  return is_random;
}

// The library names a setting as its flag does.
void check_settings(const SamplingOptions& sampling, int vocabulary) {
  try {
    check_sampling(sampling, vocabulary);
  } catch (const ArgumentError& error) {
    std::string message = error.what();
    std::replace(message.begin(), message.begin() + static_cast<ptrdiff_t>(message.find(" must")), '-', '_');
    const std::string first_word = message.substr(0, message.find(' '));
    throw Failure{400, message, first_word == "the" || first_word == "a" ? "" : first_word};
  }
}

void read_limits(Fields& body, Request& request) {
  for (const char* key : {"max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict"}) {
    if (const int most = body.within(key, -1, INT_MAX).value_or(-1); most >= 0) request.max_tokens = most;
  }
  for (const char* key : {"reasoning_budget", "thinking_budget_tokens"}) {
    if (const int most = body.within(key, -1, INT_MAX).value_or(-1); most >= 0)
      request.reasoning_budget = most;
  }
  request.reasoning_budget =
      body.object("thinking").within("budget_tokens", 0, INT_MAX).value_or(request.reasoning_budget);
  for (const char* key : {"n", "n_cmpl"})
    request.completions = body.within(key, 1, kMaxChoices).value_or(request.completions);
  for (const char* key : {"stop", "stop_sequences"}) {
    if (const Json* stop = body.find(key))
      request.stop = stop->is_string() ? std::vector{stop->get<std::string>()}
                                       : convert<std::vector<std::string>>(*stop, key);
  }
  body.read({"stop_token_ids"}, request.stop_tokens);
  body.read({"ignore_eos"}, request.ignore_end);
  request.keep = body.within("n_keep", -1, INT_MAX).value_or(request.keep);
  request.line_limits = {body.get("n_indent", 0), std::chrono::milliseconds(body.get("t_max_predict_ms", 0))};
}

// Each completion works on a copy of these.
void check_copies(const Request& request, size_t prompts) {
  size_t bytes = sizeof(LogitBias) * request.sampling.logit_biases.size();
  for (const auto* texts : {&request.stop, &request.sampling.dry_sequence_breakers}) {
    for (const std::string& text : *texts) bytes += text.size();
  }
  if (constexpr size_t kMostBytes = size_t{16} << 20; bytes * prompts * request.completions > kMostBytes)
    reject("stop",
           "the stop strings, DRY's breakers and the biases take more than 16 MiB for all the completions");
}

// As Anthropic and DeepSeek ask for it, or as Qwen does.
std::optional<bool> wants_thinking(Fields& body) {
  Fields thinking = body.object("thinking");
  if (thinking.json().empty()) return body.optional<bool>("enable_thinking");
  const auto type = thinking.get<std::string>("type");
  if (type != "enabled" && type != "adaptive" && type != "disabled")
    reject(thinking.name("type"), fmt::format("expected enabled, adaptive or disabled, not {}", quote(type)));
  return type != "disabled";
}

bool splits_reasoning(Fields& body, bool usual) {
  const std::optional<std::string> format = body.optional<std::string>("reasoning_format");
  if (format && format != "auto" && format != "deepseek" && format != "none")
    reject("reasoning_format", fmt::format("expected auto, deepseek or none, not {}", quote(*format)));
  return format ? format != "none" : usual;
}

}  // namespace

Ask read_ask(Call& call) {
  const Service& service = call.service;
  Fields& body = call.body;
  Ask ask{service.options.request, service.options.chat};
  Request& request = ask.request;
  read_sampling(body, service.tokenizer, request.sampling);
  check_settings(request.sampling, service.model.vocabulary);
  ask.has_random_seed = read_seed(body, service.options, request.sampling);
  read_limits(body, request);
  check_copies(request, 1);
  if (const int count = body.within("n_probs", 0, kMaxListedTokens).value_or(0); count > 0)
    request.logprobs = count;
  body.read({"post_sampling_probs"}, request.logprobs_after_sampling);
  body.read({"cache_prompt"}, request.use_cache);
  request.spells_control = !body.get("skip_special_tokens", !request.spells_control);
  for (const std::string& text : body.get("preserved_tokens", std::vector<std::string>{}))
    add_control_tokens(request.spelled, text, service.tokenizer);
  ask.chat.constraint = read_constraint(body, ask.chat.constraint);
  ask.chat.splits_reasoning = splits_reasoning(body, ask.chat.splits_reasoning);
  if (const int slot = body.within("id_slot", -1, kMaxSlots - 1).value_or(-1); slot >= 0) ask.slot = slot;
  body.read({"stream"}, ask.is_stream);
  body.read({"timings_per_token"}, ask.times_each_piece);
  request.reports_progress = body.get("return_progress", false) && ask.is_stream;
  return ask;
}

void read_logprobs_count(Fields& body, Request& request) {
  if (const Json* logprobs = body.find("logprobs"); logprobs != nullptr && *logprobs != false)
    request.logprobs = *logprobs == true ? 0 : *body.within("logprobs", 0, kMaxListedTokens);
}

void check_token(int token, const Service& service, const std::string& field) {
  if (token < 0 || token >= service.model.vocabulary)
    reject(field,
           fmt::format("token {} is outside the model's vocabulary of {}", token, service.model.vocabulary));
}

void check_length(int tokens, const Service& service, const std::string& field) {
  if (tokens == 0) reject(field, "it is empty");
  if (tokens <= service.max_length()) return;
  // Clients shorten a chat when they see the words of Anthropic's, llama-server's or OpenAI's server.
  throw Failure{400,
                fmt::format("{}: prompt is too long: {} tokens > {} maximum. The request exceeds the "
                            "available context size (context_length_exceeded)",
                            field, tokens, service.max_length()),
                field,
                "exceed_context_size_error",
                tokens,
                service.max_length()};
}

Prompt read_prompt(const Json& given, const std::string& field, const Service& service,
                   const EncodeOptions& options) {
  if (given.is_string())
    return {service.tokenizer.encode(given.get_ref<const std::string&>(), options), given.get<std::string>()};
  if (given.contains("prompt_string") && given.size() == 1)
    return read_prompt(given.front(), field, service, options);
  if (!given.is_array()) reject_type(field, "a string or a list of tokens", given);
  Prompt prompt;
  EncodeOptions later = options;
  for (const Json& part : given) {
    if (part.is_string()) {
      std::ranges::copy(service.tokenizer.encode(part.get_ref<const std::string&>(), later),
                        std::back_inserter(prompt.tokens));
    } else {
      check_token(prompt.tokens.emplace_back(convert<int>(part, field)), service, field);
    }
    later.add_special = false;
  }
  return prompt;
}

std::vector<Prompt> read_prompts(const Json& given, const std::string& field, const Service& service,
                                 const EncodeOptions& options) {
  if (!given.is_array() || std::any_of(given.begin(), given.end(), std::mem_fn(&Json::is_number)))
    return {read_prompt(given, field, service, options)};
  if (given.empty() || given.size() > kMaxResults)
    reject(field, fmt::format("it must have from 1 to {} items, not {}", kMaxResults, given.size()));
  std::vector<Prompt> prompts;
  for (const Json& one : given)
    prompts.push_back(read_prompt(one, fmt::format("{}[{}]", field, prompts.size()), service, options));
  return prompts;
}

std::vector<Request> raw_requests(const Ask& ask, std::span<const Prompt> prompts, const Service& service) {
  if (prompts.size() * ask.request.completions > kMaxResults)
    reject("n", fmt::format("the prompts would have more than {} completions in all", kMaxResults));
  check_copies(ask.request, prompts.size());

  Request request = ask.request;
  request.starts_text = service.model.decoder_start.has_value();
  request.reasoning_budget = -1;  // the server's is for chats
  if (ask.chat.constraint) request.grammar = compile_constraint(*ask.chat.constraint, service.tokenizer);
  std::vector<Request> requests;
  for (const Prompt& prompt : prompts) {
    requests.emplace_back(request).prompt = prompt.tokens;
    if (ask.has_random_seed) request.sampling.seed += request.completions;
  }
  return requests;
}

bool is_offered(Fields& tool, const std::string& usual_type, const Service& service) {
  const auto type = tool.get("type", usual_type);
  if (type == usual_type || service.options.skips_hosted_tools) return type == usual_type;
  throw UnsupportedError(
      "{}: only functions can be called, not {}; --skip-hosted-tools leaves such tools out",
      tool.name("type"), quote(type));
}

void copy_tool_fields(Call& call, Json& chat) {
  for (const char* key : {"tools", "tool_choice", "parallel_tool_calls"}) {
    if (const Json* value = call.body.find(key)) chat[key] = *value;
  }
  Json& tools = chat["tools"];
  if (!tools.is_array()) return;
  for (size_t index = tools.size(); index-- > 0;) {
    Fields tool(tools[index], fmt::format("tools[{}]", index));
    if (!is_offered(tool, "function", call.service)) tools.erase(index);
  }
}

PreparedChat prepare_chat(Call& call, Json chat, const ChatOptions& options) {
  Fields& body = call.body;
  Json arguments = Json::parse(call.service.options.template_arguments);
  if (!arguments.contains("enable_thinking"))
    arguments.update(chat.value("chat_template_kwargs", Json::object()));
  std::optional<std::string> effort = body.optional<std::string>("reasoning_effort");
  for (const char* holder : {"reasoning", "output_config"}) {
    if (!effort) effort = body.object(holder).optional<std::string>("effort");
  }
  if (const std::optional<bool> is_on = effort == "none" ? false : wants_thinking(body))
    arguments.update({{"enable_thinking", *is_on}, {"thinking", *is_on}});
  if (effort && effort != "none") arguments["reasoning_effort"] = *effort;
  const auto verbosity = body.object("text").get("verbosity", body.get<std::string>("verbosity", ""));
  if (!verbosity.empty()) arguments["verbosity"] = verbosity;
  const Json& given = body.object("chat_template_kwargs").json();
  if (constexpr size_t kMostArguments = 1024; given.size() > kMostArguments)
    reject("chat_template_kwargs", fmt::format("it has more than {} variables", kMostArguments));
  arguments.update(given);

  ChatOptions own = options;
  const bool opens_reply = body.get("add_generation_prompt", true);
  own.takes_prefill = body.get("continue_final_message", own.takes_prefill && opens_reply);
  if (!opens_reply && !own.takes_prefill) arguments["add_generation_prompt"] = false;
  chat["chat_template_kwargs"] = std::move(arguments);
  return call.service.chat_format(!chat.value("tools", Json()).empty()).prepare(chat, own);
}

Request chat_request_for(Call& call, Json chat, const Ask& ask) {
  return chat_request(prepare_chat(call, std::move(chat), ask.chat), call.service.tokenizer, ask.request);
}

Work start_work(Service& service, const Ask& ask, std::vector<Request> requests, const std::string& field) {
  for (const Request& request : requests)
    check_length(static_cast<int>(request.prompt.size()), service, field);
  const std::vector<Token> last_prompt = requests.back().prompt;
  Work work{.results_each = requests[0].completions,
            .results_per_prompt = ask.request.completions,
            .has_logprobs = ask.request.logprobs.has_value()};
  for (Request& request : requests) work.streams.push_back(service.engine.generate(std::move(request)));
  work.slot = service.slots.occupy(ask.slot, last_prompt);
  return work;
}

}  // namespace suri::server
