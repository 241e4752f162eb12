#include "cli/conversation.h"

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/text_file.h"
#include "cli/reply_printer.h"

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

// The pictures go before the text, unless it has a marker for each.
std::string with_markers(std::string text, size_t pictures) {
  if (text.find(kMediaMarker) != text.npos) return text;
  for (size_t count = 0; count < pictures; ++count) text.insert(0, kMediaMarker);
  return text;
}

Json content_of(const std::string& message, std::span<const std::string> pictures) {
  if (pictures.empty()) return message;
  const std::string text = with_markers(message, pictures.size());
  Json parts = Json::array();
  size_t start = 0;
  for (const std::string& url : pictures) {
    const size_t marker = text.find(kMediaMarker, start);
    if (marker == text.npos)
      throw ArgumentError("the prompt has fewer {} markers than pictures", kMediaMarker);
    if (marker > start) parts.push_back({{"type", "text"}, {"text", text.substr(start, marker - start)}});
    parts.push_back({{"type", "image_url"}, {"image_url", {{"url", url}}}});
    start = marker + kMediaMarker.size();
  }
  if (text.find(kMediaMarker, start) != text.npos)
    throw ArgumentError("the prompt has more {} markers than pictures", kMediaMarker);
  if (start < text.size()) parts.push_back({{"type", "text"}, {"text", text.substr(start)}});
  return parts;
}

}  // namespace

std::string read_picture(const std::string& path) {
  const std::string bytes = read_file(path);
  decode_image(bytes, path);
  return data_url_of(bytes);
}

void require_vision(const Vision* vision, std::string_view origin) {
  if (vision == nullptr)
    throw UnsupportedError("{}: no encoder of pictures is loaded; --mmproj gives the model's", origin);
}

Conversation::Conversation(Engine& engine, const Tokenizer& tokenizer, ConversationOptions options)
    : engine_(engine), tokenizer_(tokenizer), options_(std::move(options)) {
  std::error_code unreadable;
  if (std::filesystem::exists(options_.state_file, unreadable)) engine.load_state(options_.state_file);
}

void Conversation::clear() {
  turns_.clear();
  options_.pictures.clear();
}

void Conversation::attach(const std::string& path) {
  require_vision(engine_.vision().get(), "/image");
  options_.pictures.push_back(read_picture(path));
}

// The messages are the user's own, so they may name any file.
PictureReader Conversation::picture_reader() const {
  return {engine_.vision(), {.any_file = true}, engine_.context().max_length()};
}

Request Conversation::raw_request(const std::string& text, std::span<const std::string> pictures) const {
  check_prompt_bytes(text.size(), engine_.context().max_length(), "the prompt");
  Request request = options_.request;
  if (pictures.empty()) {
    request.prompt = tokenizer_.encode(text);
  } else {
    std::vector<PictureSource> sources;
    for (const std::string& url : pictures) sources.push_back({url, "--image"});
    request =
        picture_reader().fill(with_markers(text, pictures.size()), sources, tokenizer_, std::move(request));
  }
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
  PictureReader pictures = picture_reader();
  Request request = pictures.fill(options_.chat->prepare(chat, pictures.options_for(options_.chat_options)),
                                  tokenizer_, options_.request);
  if (options_.negative_prompt) {
    if (!pictures.seen().empty())
      throw UnsupportedError("a negative prompt cannot go with a chat that has pictures");
    if (messages[0]["role"] == "system" || messages[0]["role"] == "developer") messages.erase(0);
    messages.insert(messages.begin(), Json{{"role", "system"}, {"content", *options_.negative_prompt}});
    request.negative_prompt = encode_chat(options_.chat->prepare(chat).prompt, tokenizer_);
  }
  return request;
}

// With context shift, a chat that has outgrown the context loses its oldest turns.
Request Conversation::request_that_fits(Turns& turns) const {
  while (true) {
    ptrdiff_t tokens = 0;
    try {
      Request request = request_for(turns);
      tokens = std::ssize(request.prompt);
      if (tokens <= engine_.context().max_length() || turns.size() <= 1) return request;
    } catch (const TooManyPicturesError& error) {
      if (turns.size() <= 1) throw;
      tokens = error.tokens;
    }
    if (!options_.request.context_shift) {
      throw LimitError("the chat has {} tokens, more than the context of {}; /clear starts over", tokens,
                       engine_.context().max_length());
    }
    const auto exchanges = static_cast<ptrdiff_t>(turns.size() / 2);
    turns.erase(turns.begin(), turns.begin() + std::min(2 * divide_up(exchanges, 2), std::ssize(turns) - 1));
  }
}

Finish Conversation::answer(const std::optional<std::string>& message) {
  Turns turns = turns_;
  const std::vector<std::string> pictures = std::exchange(options_.pictures, {});
  if (message || !pictures.empty())
    turns.push_back({{"role", "user"}, {"content", content_of(message.value_or(""), pictures)}});
  const Request request = options_.chat ? request_that_fits(turns) : raw_request(message.value(), pictures);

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
    engine_.save_state(options_.state_file, prompt, {.adapters = options_.request.adapters.key()});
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
  fmt::print(stderr,
             "prompt: {} tokens, {} cached, {:.3f} s; reply: {} tokens, {:.1f} a second; drafts: {} tokens, "
             "{} accepted\n",
             timings.prompt_tokens, timings.cached_tokens, timings.prompt_seconds, timings.generated_tokens,
             timings.generation_seconds > 0 ? (timings.generated_tokens - 1) / timings.generation_seconds : 0,
             timings.drafted_tokens, timings.accepted_tokens);
}

}  // namespace suri::cli
