#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/log.h"
#include "base/text_file.h"
#include "chat/chat_template.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/model_flags.h"
#include "cli/prompt_flags.h"
#include "cli/sampling_flags.h"
#include "engine/generator.h"

namespace suri::cli {
namespace {

constexpr int kInterruptedStatus = 130;

// A chat, or without a template a series of unrelated completions. Replies go to standard output.
class Conversation {
 public:
  Conversation(Context& context, const Tokenizer& tokenizer, std::optional<ChatTemplate> chat,
               const std::optional<std::string>& system, const GenerateOptions& options)
      : context_(context),
        tokenizer_(tokenizer),
        chat_(std::move(chat)),
        options_(options),
        generator_(context, tokenizer) {
    options_.starts_text = chat_.has_value();
    if (system) messages_.push_back({"system", *system});
  }

  void clear() {
    std::erase_if(messages_, [](const Message& message) { return message.role != "system"; });
  }

  // A message that fails leaves the history as it was.
  Finish answer(const std::string& message) {
    std::vector<Message> messages = messages_;
    messages.push_back({"user", message});
    const std::vector<Token> prompt =
        chat_ ? encode_chat(chat_->render(messages, tokenizer_), tokenizer_) : tokenizer_.encode(message);
    std::string reply;
    const Interrupt interrupt;
    const Finish finish = generator_.generate(prompt, options_, [&](std::string_view text) {
      reply += text;
      return write(text) && !Interrupt::happened();
    });
    write("\n");
    if (finish == Finish::kContextFull) {
      log(LogLevel::kWarning,
          fmt::format("the reply stopped because the context of {} tokens is full", context_.max_length()));
    }
    messages.push_back({"assistant", std::move(reply)});
    messages_ = std::move(messages);
    return finish;
  }

 private:
  static bool write(std::string_view text) {
    return text.empty() ||
           (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0);
  }

  Context& context_;
  const Tokenizer& tokenizer_;
  std::optional<ChatTemplate> chat_;
  GenerateOptions options_;
  Generator generator_;
  std::vector<Message> messages_;
};

void converse(Conversation& conversation, bool single_turn) {
  fmt::print(stderr, "Ctrl-C stops a reply, /clear starts over, and Ctrl-D or /exit ends.\n");
  LineEditor editor;
  while (const std::optional<std::string> message = editor.read()) {
    if (*message == "/exit") return;
    if (*message == "/clear") {
      conversation.clear();
    } else if (!message->empty()) {
      try {
        conversation.answer(*message);
        if (single_turn) return;
      } catch (const Error& error) {
        fmt::print(stderr, "suri: {}\n", error.what());
      }
    }
  }
}

struct ModeFlags {
  bool chat_required = false;
  bool raw = false;
  bool interactive = false;
  bool single_turn = false;
  std::string template_file;
  int max_tokens = -1;

  void add_to(Flags& flags) {
    flags.add("-n,--predict,--n-predict", max_tokens, "N", "the most tokens in a reply (default: no limit)");
    flags.add_switch("-cnv,--conversation", chat_required, "chat (default, if the model has a template)");
    flags.add_switch("-no-cnv,--no-conversation", raw, "continue the text as it is");
    flags.add_switch("-i,--interactive", interactive, "go on chatting after -p or -f");
    flags.add_switch("-st,--single-turn", single_turn, "end after one reply");
    flags.add("--chat-template-file", template_file, "FILE",
              "a Jinja template to use instead of the model's");
  }

  std::optional<ChatTemplate> chat_template(const Checkpoint& checkpoint) const {
    if (raw && (chat_required || !template_file.empty())) {
      throw ArgumentError("-no-cnv cannot go with -cnv or --chat-template-file");
    }
    if (raw) return std::nullopt;
    if (!template_file.empty()) return read_chat_template(template_file);
    std::optional<ChatTemplate> own = load_chat_template(checkpoint);
    if (!own && chat_required)
      throw ArgumentError("{}: the model has no chat template; give --chat-template-file", checkpoint.path);
    return own;
  }
};

}  // namespace

int run_command(const Arguments& arguments) {
  Flags flags("run", "Chat with a model, or answer one prompt from -p, -f or standard input.");
  const PromptFlags prompt_flags(flags);
  ModeFlags mode;
  mode.add_to(flags);
  const SamplingFlags sampling_flags(flags);
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  if (!flags.parse(arguments)) return 0;
  if (mode.max_tokens < -2) throw ArgumentError("-n must be -1 or more, not {}", mode.max_tokens);

  const Checkpoint checkpoint = model_flags.open();
  const Model model = build_model(checkpoint, model_flags.model_options());
  const Tokenizer tokenizer(checkpoint);
  std::optional<ChatTemplate> chat = mode.chat_template(checkpoint);
  const std::optional<std::string> system = prompt_flags.read_system_prompt();
  if (system && !chat) throw ArgumentError("a system prompt needs a chat template, and none is in use");
  const std::optional<std::string> prompt = prompt_flags.read_prompt();
  if (prompt && prompt->empty() && chat) throw ArgumentError("the prompt is empty");

  Context context(model, model_flags.context_options());
  Conversation conversation(context, tokenizer, std::move(chat), system,
                            {.sampling = sampling_flags.options(checkpoint), .max_tokens = mode.max_tokens});
  if (prompt) {
    const Finish finish = conversation.answer(*prompt);
    if (!mode.interactive || mode.single_turn || isatty(STDIN_FILENO) == 0) {
      return finish == Finish::kCancelled ? kInterruptedStatus : 0;
    }
  }
  converse(conversation, mode.single_turn);
  return 0;
}

}  // namespace suri::cli
