#include "cli/conversation.h"

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "cli/interrupt.h"
#include "engine/landmarks.h"

namespace suri::cli {
namespace {

bool write_now(std::string_view text) {
  return text.empty() ||
         (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0);
}

Result print_reply(Stream stream) {
  const Interrupt interrupt;
  Result reply;
  for (Result piece; !reply.finish;) {
    if (Interrupt::happened()) stream.cancel();
    if (!stream.ready(std::chrono::milliseconds(20))) continue;
    stream.next(piece);
    if (!write_now(piece.text)) stream.cancel();
    reply.take(piece);
  }
  if (!reply.error || !reply.text.empty()) write_now("\n");
  if (reply.error) std::rethrow_exception(reply.error);
  return reply;
}

}  // namespace

Conversation::Conversation(Engine& engine, const Tokenizer& tokenizer, ConversationOptions options)
    : engine_(engine), tokenizer_(tokenizer), options_(std::move(options)) {
  options_.request.starts_text = options_.chat || engine.context().model().decoder_start;
  std::error_code unreadable;
  if (std::filesystem::exists(options_.state_file, unreadable)) engine.load_state(options_.state_file);
}

// With context shift, a chat that has outgrown the context loses its oldest turns.
Request Conversation::request_for(std::vector<Message>& turns) const {
  Request request = options_.request;
  if (!options_.chat) {
    request.prompt = tokenizer_.encode(turns.back().content);
    return request;
  }
  while (true) {
    std::vector<Message> messages = turns;
    if (options_.system) messages.insert(messages.begin(), {"system", *options_.system});
    Request rendered = chat_request(options_.chat->render(messages, tokenizer_), tokenizer_);
    request.prompt = std::move(rendered.prompt);
    request.boundaries = std::move(rendered.boundaries);
    if (std::ssize(request.prompt) <= engine_.context().max_length() || turns.size() == 1) return request;
    if (!request.context_shift) {
      throw LimitError("the chat has {} tokens, more than the context of {}; /clear starts over",
                       request.prompt.size(), engine_.context().max_length());
    }
    const auto exchanges = static_cast<ptrdiff_t>(turns.size() / 2);
    turns.erase(turns.begin(), turns.begin() + 2 * divide_up(exchanges, 2));
  }
}

Finish Conversation::answer(const std::string& message) {
  std::vector<Message> turns = turns_;
  turns.push_back({"user", message});
  const Request request = request_for(turns);
  Result reply = print_reply(engine_.generate(request));
  report(reply);
  turns.push_back({"assistant", std::move(reply.text)});
  turns_ = std::move(turns);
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
