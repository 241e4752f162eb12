#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chat/chat_template.h"
#include "engine/engine.h"

namespace suri::cli {

struct ConversationOptions {
  std::optional<ChatTemplate> chat;
  std::optional<std::string> system;
  Request request;         // all but the prompt
  std::string state_file;  // read at the start if it exists
  bool save_state = true;  // after each reply
  bool show_timings = false;
};

// A chat, or without a template a series of unrelated completions. Replies go to standard output.
class Conversation {
 public:
  Conversation(Engine& engine, const Tokenizer& tokenizer, ConversationOptions options);

  void clear() { turns_.clear(); }

  // A message that fails leaves the history as it was.
  Finish answer(const std::string& message);

 private:
  Request request_for(std::vector<Message>& turns) const;
  void save_state(std::span<const Token> prompt) const;
  void report(const Result& reply) const;

  Engine& engine_;
  const Tokenizer& tokenizer_;
  ConversationOptions options_;
  std::vector<Message> turns_;
};

}  // namespace suri::cli
