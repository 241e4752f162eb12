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

// The flags that make up a chat request, but for the messages that are typed.
class ChatFlags {
 public:
  explicit ChatFlags(Flags& flags);
  ChatFlags(const ChatFlags&) = delete;
  ChatFlags& operator=(const ChatFlags&) = delete;

  // In OpenAI's form, with only the fields that were given.
  Json read_request() const;
  bool splits_reasoning() const;

 private:
  std::optional<std::string> request_file_;
  std::optional<std::string> tools_file_;
  std::optional<std::string> tool_choice_;
  std::optional<std::string> template_arguments_;
  std::string reasoning_ = "auto";
  std::string reasoning_format_ = "auto";
  std::string parallel_calls_ = "auto";
  bool jinja_ = true;  // always so; the flag is llama.cpp's
};

}  // namespace suri::cli
