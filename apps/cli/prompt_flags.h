#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"

namespace suri::cli {

// The texts that `run` starts from: flags, files and standard input.
class PromptFlags {
 public:
  explicit PromptFlags(Flags& flags);
  PromptFlags(const PromptFlags&) = delete;
  PromptFlags& operator=(const PromptFlags&) = delete;

  // -p, -f and piped input, in this order and a blank line apart. Nothing if there is none of them.
  // With `has_messages`, piped input counts only with "-f -".
  std::optional<std::string> read_prompt(bool has_messages) const;

  std::optional<std::string> read_system_prompt() const;
  std::optional<std::string> read_negative_prompt() const;

  std::optional<std::string> read_prefill() const { return typed(prefill_, "--prefill"); }

  bool reads_escapes() const { return escapes_; }

 private:
  std::optional<std::string> typed(const std::optional<std::string>& text, const std::string& flag) const;

  std::optional<std::string> prompt_;
  std::optional<std::string> prompt_file_;
  std::optional<std::string> system_;
  std::optional<std::string> system_file_;
  std::optional<std::string> prefill_;
  std::optional<std::string> negative_;
  std::optional<std::string> negative_file_;
  bool escapes_ = true;
};

}  // namespace suri::cli
