#include "cli/conversation.h"

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "cli/reply_printer.h"
#include "engine/landmarks.h"

namespace suri::cli {
namespace {

Json message_of(const Result& reply) {
  Json message = {{"role", "assistant"}, {"content", reply.text}};
  if (!reply.reasoning.empty()) message["reasoning_content"] = reply.reasoning;
  for (const ToolCall& call : reply.calls) {
    message["tool_calls"].push_back(
        {{"id", call.id}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
  }
  return message;
}

}  // namespace

Conversation::Conversation(Engine& engine, const Tokenizer& tokenizer, ConversationOptions options)
    : engine_(engine), tokenizer_(tokenizer), options_(std::move(options)) {
  std::error_code unreadable;
  if (std::filesystem::exists(options_.state_file, unreadable)) engine.load_state(options_.state_file);
}

Request Conversation::raw_request(const std::string& text) const {
  Request request = options_.request;
  request.prompt = tokenizer_.encode(text);
  request.starts_text = engine_.context().model().decoder_start.has_value();
  if (options_.negative_prompt) request.negative_prompt = tokenizer_.encode(*options_.negative_prompt);
  if (const auto& constraint = options_.chat_options.constraint)
    request.grammar = compile_constraint(*constraint, tokenizer_);
  return request;
}

Request Conversation::request_for(const Turns& turns) const {
  Json chat = options_.chat_request;
  Json& messages = chat["messages"];
  for (const Json& turn : turns) messages.push_back(turn);
  if (options_.prefill) messages.push_back({{"role", "assistant"}, {"content", *options_.prefill}});
  Request request =
      chat_request(options_.chat->prepare(chat, options_.chat_options), tokenizer_, options_.request);
  if (options_.negative_prompt) {
    if (messages[0]["role"] == "system" || messages[0]["role"] == "developer") messages.erase(0);
    messages.insert(messages.begin(), Json{{"role", "system"}, {"content", *options_.negative_prompt}});
    request.negative_prompt = encode_chat(options_.chat->prepare(chat).prompt, tokenizer_);
  }
  return request;
}

// With context shift, a chat that has outgrown the context loses its oldest turns.
Request Conversation::request_that_fits(Turns& turns) const {
  while (true) {
    Request request = request_for(turns);
    if (std::ssize(request.prompt) <= engine_.context().max_length() || turns.size() <= 1) return request;
    if (!request.context_shift) {
      throw LimitError("the chat has {} tokens, more than the context of {}; /clear starts over",
                       request.prompt.size(), engine_.context().max_length());
    }
    const auto exchanges = static_cast<ptrdiff_t>(turns.size() / 2);
    turns.erase(turns.begin(), turns.begin() + std::min(2 * divide_up(exchanges, 2), std::ssize(turns) - 1));
  }
}

Finish Conversation::answer(const std::optional<std::string>& message) {
  Turns turns = turns_;
  if (message) turns.push_back({{"role", "user"}, {"content", *message}});
  const Request request = options_.chat ? request_that_fits(turns) : raw_request(message.value());

  const Result reply = print_reply(engine_.generate(request));
  report(reply);
  turns.push_back(message_of(reply));
  if (options_.chat) turns_ = std::move(turns);
  if (!options_.state_file.empty() && options_.save_state &&
      !(reply.finish == Finish::kCancelled && reply.tokens.empty())) {
    save_state(request.prompt);
  }
  return *reply.finish;
}

// A context shift may have left nothing of the prompt. The reply is good all the same.
void Conversation::save_state(std::span<const Token> prompt) const {
  try {
    engine_.save_state(options_.state_file, prompt);
  } catch (const ArgumentError& error) {
    log(LogLevel::kWarning, fmt::format("{} is not saved: {}", options_.state_file, error.what()));
  }
}

void Conversation::report(const Result& reply) const {
  if (reply.finish == Finish::kContextFull) {
    log(LogLevel::kWarning, fmt::format("the reply stopped because the context of {} tokens is full",
                                        engine_.context().max_length()));
  }
  if (!options_.show_timings) return;
  const Timings& timings = reply.timings;
  fmt::print(
      stderr, "prompt: {} tokens, {} cached, {:.3f} s; reply: {} tokens, {:.1f} a second\n",
      timings.prompt_tokens, timings.cached_tokens, timings.prompt_seconds, timings.generated_tokens,
      timings.generation_seconds > 0 ? (timings.generated_tokens - 1) / timings.generation_seconds : 0);
}

}  // namespace suri::cli
