#include "protocol/reply_fields.h"

#include <nlohmann/json.hpp>
#include <random>

#include "chat/history/request.h"
#include "engine/stop_matcher.h"
#include "protocol/constraint_fields.h"
#include "protocol/draft_fields.h"
#include "protocol/limits.h"
#include "protocol/sampling_fields.h"

namespace suri {
namespace {

// True if it is a random one.
bool read_seed(Fields& body, bool usually_random, SamplingOptions& sampling) {
  const std::optional<int64_t> seed = body.optional<int64_t>("seed");
  const bool is_random = seed ? *seed == -1 || *seed == UINT32_MAX : usually_random;
  if (is_random) {
    sampling.seed = std::random_device()() % UINT32_MAX;
  } else if (seed) {
    sampling.seed = *seed;
  }
  return is_random;
}

// The library names a setting as its flag does.
void check_settings(const SamplingOptions& sampling, int vocabulary) {
  constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"dynatemp_exp", "dynatemp_exponent"},
      {"tfs", "tfs_z"},
      {"mirostat_ent (tau)", "mirostat_tau"},
      {"mirostat_lr (eta)", "mirostat_eta"}};
  try {
    check_sampling(sampling, vocabulary);
  } catch (const ArgumentError& error) {
    std::string message = error.what();
    std::replace(message.begin(), message.begin() + static_cast<ptrdiff_t>(message.find(" must")), '-', '_');
    for (const auto& [flag, field] : kOtherNames) {
      if (message.starts_with(flag)) message.replace(0, flag.size(), field);
    }
    const std::string first_word = message.substr(0, message.find(' '));
    throw FieldError(first_word == "the" || first_word == "a" ? "" : first_word, message);
  }
}

void read_limits(Fields& body, const Lexicon& lexicon, Request& request) {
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
    body.limit_items(key, kMaxStopStrings);
    if (const Json* stop = body.find(key))
      request.stop = stop->is_string() ? std::vector{stop->get<std::string>()}
                                       : convert<std::vector<std::string>>(*stop, key);
  }
  body.limit_items("stop_token_ids", kMaxStopStrings);
  body.read({"stop_token_ids"}, request.stop_tokens);
  for (const Token token : request.stop_tokens) check_token(token, lexicon, "stop_token_ids");
  body.read({"ignore_eos"}, request.ignore_end);
  request.keep = body.within("n_keep", -1, INT_MAX).value_or(request.keep);
  request.line_limits = {body.get("n_indent", 0), std::chrono::milliseconds(body.get("t_max_predict_ms", 0))};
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

bool read_seeded_sampling(Fields& body, const Lexicon& lexicon, bool usually_random,
                          SamplingOptions& sampling) {
  read_sampling(body, lexicon.tokenizer, sampling);
  check_settings(sampling, lexicon.size);
  return read_seed(body, usually_random, sampling);
}

void read_reply_settings(Fields& body, const Lexicon& lexicon, ReplySettings& settings) {
  Request& request = settings.request;
  settings.has_random_seed = read_seeded_sampling(body, lexicon, settings.has_random_seed, request.sampling);
  read_limits(body, lexicon, request);
  check_copies(request, 1);
  request.draft_limits = read_draft_limits(body, settings.usual_drafts);
  if (const int count = body.within("n_probs", 0, kMaxListedTokens).value_or(0); count > 0)
    request.logprobs = count;
  body.read({"post_sampling_probs"}, request.logprobs_after_sampling);
  body.read({"cache_prompt"}, request.use_cache);
  request.spells_control = !body.get("skip_special_tokens", !request.spells_control);
  body.limit_items("preserved_tokens", kMaxPreservedTexts);
  for (const std::string& text : body.get("preserved_tokens", std::vector<std::string>{})) {
    check_token_text(text, "preserved_tokens");
    add_control_tokens(request.spelled, text, lexicon.tokenizer);
  }
  settings.chat.constraint = read_constraint(body, settings.chat.constraint);
  settings.chat.splits_reasoning = splits_reasoning(body, settings.chat.splits_reasoning);
}

void check_copies(const Request& request, size_t prompts) {
  constexpr size_t kMostMebibytes = 16;
  const auto bytes_of = [](const std::vector<std::string>& texts) {
    constexpr size_t kBytesOfAnEmptyText = 32;
    size_t bytes = 0;
    for (const std::string& text : texts) bytes += kBytesOfAnEmptyText + text.size();
    return bytes;
  };
  const std::pair<size_t, const char*> lists[] = {
      {bytes_of(request.stop), "stop"},
      {sizeof(Token) * request.stop_tokens.size(), "stop_token_ids"},
      {bytes_of(request.sampling.dry_sequence_breakers), "dry_sequence_breakers"},
      {sizeof(LogitBias) * request.sampling.logit_biases.size(), "logit_bias"}};
  size_t total = 0;
  for (const auto& [bytes, field] : lists) total += bytes;
  if (total * prompts * request.completions > kMostMebibytes << 20) {
    reject(
        std::ranges::max(lists).second,
        fmt::format("the stops, DRY's breakers and the biases take more than {} MiB for all the completions",
                    kMostMebibytes));
  }
}

void read_tool_fields(Fields& body, Json& chat) {
  body.limit_items("tools", kMaxTools);
  for (const char* key : {"tools", "tool_choice", "parallel_tool_calls"}) {
    if (const Json* value = body.find(key)) chat[key] = *value;
  }
}

ChatOptions read_template_fields(Fields& body, Json arguments, const ChatOptions& options, Json& chat) {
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
  const Fields variables = body.object("chat_template_kwargs");
  const Json& given = variables.json();
  if (constexpr size_t kMostArguments = 1024; given.size() > kMostArguments)
    reject("chat_template_kwargs", fmt::format("it has more than {} variables", kMostArguments));
  arguments.update(given);

  ChatOptions own = options;
  const bool opens_reply = body.get("add_generation_prompt", true);
  own.takes_prefill = body.get("continue_final_message", own.takes_prefill && opens_reply);
  if (!opens_reply && !own.takes_prefill) arguments["add_generation_prompt"] = false;
  chat["chat_template_kwargs"] = std::move(arguments);
  return own;
}

}  // namespace suri
