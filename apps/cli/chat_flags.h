#pragma once

#include "chat/chat_template.h"
#include "cli/flags.h"

namespace suri::cli {

// The flags that choose a template.
class TemplateFlags {
 public:
  explicit TemplateFlags(Flags& flags);
  TemplateFlags(const TemplateFlags&) = delete;
  TemplateFlags& operator=(const TemplateFlags&) = delete;

  // Nothing if the model's own is meant.
  std::optional<ChatTemplate> read() const;

 private:
  std::optional<std::string> named_;
  std::optional<std::string> file_;
};

// The flags that steer a template, and say where reasoning goes.
class ReasoningFlags {
 public:
  explicit ReasoningFlags(Flags& flags);
  ReasoningFlags(const ReasoningFlags&) = delete;
  ReasoningFlags& operator=(const ReasoningFlags&) = delete;

  // In place of those given, or on top of them. Null if there are none.
  Json template_arguments(Json given) const;
  bool splits_reasoning() const;

 private:
  std::optional<std::string> template_arguments_;
  std::string reasoning_ = "auto";
  std::string reasoning_format_ = "auto";
  bool jinja_ = true;
};

// The flags that make up a chat request, but for the messages that are typed.
class ChatFlags {
 public:
  explicit ChatFlags(Flags& flags);
  ChatFlags(const ChatFlags&) = delete;
  ChatFlags& operator=(const ChatFlags&) = delete;

  // In OpenAI's form, with only the fields that were given.
  Json read_request() const;
  bool splits_reasoning() const { return reasoning_.splits_reasoning(); }

 private:
  ReasoningFlags reasoning_;
  std::optional<std::string> request_file_;
  std::optional<std::string> tools_file_;
  std::optional<std::string> tool_choice_;
  std::string parallel_calls_ = "auto";
};

}  // namespace suri::cli
