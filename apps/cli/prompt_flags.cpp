#include "cli/prompt_flags.h"

#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/utf8.h"
#include "cli/escapes.h"
#include "cli/text_input.h"

namespace suri::cli {
namespace {

// Editors end a file with a line end that is no part of the text.
std::string read_prompt_file(const std::string& path) {
  std::string text = read_text_input(path);
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

// A program that starts us may leave a pipe open and never write to it.
bool piped_input_arrives() {
  constexpr int kWaitMilliseconds = 1000;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, kWaitMilliseconds) > 0) return (input.revents & POLLNVAL) == 0;
  log(LogLevel::kWarning, "nothing came on standard input within a second; use '-f -' to wait for it");
  return false;
}

void append_paragraph(std::optional<std::string>& text, std::string more) {
  if (!text || text->empty()) {
    text = std::move(more);
  } else if (!more.empty()) {
    text->append("\n\n").append(more);
  }
}

}  // namespace

PromptFlags::PromptFlags(Flags& flags) {
  flags.add("-p,--prompt", prompt_, "TEXT", "answer this and end");
  flags.add("-f,--file", prompt_file_, "FILE", "the same from a file; - is standard input");
  flags.add("-sys,--system-prompt", system_, "TEXT", "the system message");
  flags.add("-sysf,--system-prompt-file", system_file_, "FILE", "the same from a file");
  flags.add("--prefill", prefill_, "TEXT", "in a chat, how each reply starts");
  flags.add("--cfg-negative-prompt", negative_, "TEXT",
            "for --cfg-scale: another prompt, or in a chat another system message");
  flags.add("--cfg-negative-prompt-file", negative_file_, "FILE", "the same from a file");
  flags.add_switch("-e,--escape", escapes_, "read \\n and the like in -p and -sys (default)");
  flags.add_switch("--no-escape", escapes_, "take -p and -sys as they are", false);
}

std::optional<std::string> PromptFlags::typed(const std::optional<std::string>& text,
                                              const std::string& flag) const {
  if (!text) return std::nullopt;
  if (const size_t bad = find_invalid_utf8(*text); bad != std::string::npos) {
    throw ArgumentError("{}: byte {} is not UTF-8", flag, bad + 1);
  }
  return escapes_ ? unescape(*text) : *text;
}

std::optional<std::string> PromptFlags::read_prompt(bool has_messages) const {
  std::optional<std::string> text = typed(prompt_, "-p");
  if (prompt_file_) {
    append_paragraph(text, read_prompt_file(*prompt_file_));
  } else if (!has_messages && isatty(STDIN_FILENO) == 0 && (!text || piped_input_arrives())) {
    append_paragraph(text, read_prompt_file("-"));
  }
  return text;
}

std::optional<std::string> PromptFlags::read_system_prompt() const {
  std::optional<std::string> text = typed(system_, "-sys");
  if (system_file_) append_paragraph(text, read_prompt_file(*system_file_));
  return text;
}

std::optional<std::string> PromptFlags::read_negative_prompt() const {
  std::optional<std::string> text = typed(negative_, "--cfg-negative-prompt");
  if (negative_file_) append_paragraph(text, read_prompt_file(*negative_file_));
  return text;
}

}  // namespace suri::cli
