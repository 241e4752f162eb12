#pragma once

#include <nlohmann/json.hpp>

#include "chat/chat_format.h"
#include "engine/engine.h"
#include "protocol/pictures.h"

namespace suri::cli {

// As a data URL, so that a chat keeps the picture even if its file changes. Throws unless it can be decoded.
std::string read_picture(const std::string& path);

// `origin` is the flag or the command that an error names.
void require_vision(const Vision* vision, std::string_view origin);

struct ConversationOptions {
  std::vector<std::string> pictures;  // for the next message
  std::optional<ChatFormat> chat;
  Json chat_request;  // with the messages that every chat starts from, if any
  ChatOptions chat_options;
  std::optional<std::string> prefill;
  std::optional<std::string> negative_prompt;  // in a chat, it takes the place of the system prompt
  Request request;                             // all but the prompt
  std::string state_file;                      // read at the start if it exists
  bool save_state = true;                      // after each reply
  bool show_timings = false;
};

// A chat, or without a template a series of unrelated completions. Replies go to standard output.
class Conversation {
 public:
  Conversation(Engine& engine, const Tokenizer& tokenizer, ConversationOptions options);

  void clear();
  bool reads_pictures() const { return engine_.vision() != nullptr; }
  void attach(const std::string& path);

  // Without a message, it answers those that the chat starts from. One that fails leaves the history as it
  // was, and drops the pictures that were attached.
  Finish answer(const std::optional<std::string>& message);

 private:
  using Turns = Json::array_t;

  PictureReader picture_reader() const;
  Request raw_request(const std::string& text, std::span<const std::string> pictures) const;
  Request request_for(const Turns& turns) const;
  Request request_that_fits(Turns& turns) const;
  void save_state(std::span<const Token> prompt) const;
  void report(const Result& reply) const;

  Engine& engine_;
  const Tokenizer& tokenizer_;
  ConversationOptions options_;
  Turns turns_;  // a user's and a reply, in turn
};

}  // namespace suri::cli
