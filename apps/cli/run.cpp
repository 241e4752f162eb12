#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "cli/adapter_flags.h"
#include "cli/chat_flags.h"
#include "cli/commands.h"
#include "cli/constraint_flags.h"
#include "cli/conversation.h"
#include "cli/draft_flags.h"
#include "cli/idle_flags.h"
#include "cli/line_editor.h"
#include "cli/model_flags.h"
#include "cli/projector_flags.h"
#include "cli/prompt_flags.h"
#include "cli/reply_flags.h"
#include "cli/sampling_flags.h"

namespace suri::cli {
namespace {

constexpr int kInterruptedStatus = 130;

// A terminal writes a file that is dropped on it in quotes, or with backslashes.
std::string typed_path(std::string text) {
  text.erase(0, text.find_first_not_of(" \t"));
  if (text.empty()) throw ArgumentError("/image needs the path of a PNG or a JPEG");
  std::error_code unreadable;
  if (std::filesystem::exists(text, unreadable)) return text;
  if (text.size() > 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"'))
    return text.substr(1, text.size() - 2);
  for (size_t slash = text.find('\\'); slash != text.npos; slash = text.find('\\', slash + 1))
    text.erase(slash, 1);
  const char* home = std::getenv("HOME");
  return text.starts_with("~/") && home != nullptr ? home + text.substr(1) : text;
}

void converse(Conversation& conversation, bool single_turn) {
  const std::string hint =
      fmt::format("Ctrl-C stops a reply, /clear starts over, and Ctrl-D or /exit ends.{}\n",
                  conversation.reads_pictures() ? " /image FILE adds a picture to the next message." : "");
  fmt::print(stderr, "{}", hint);
  LineEditor editor;
  while (const std::optional<std::string> message = editor.read()) {
    const std::string command = message->substr(0, message->find_last_not_of(" \t") + 1);
    if (command == "/exit") return;
    if (command == "/help") {
      fmt::print(stderr, "{}", hint);
    } else if (command == "/clear") {
      conversation.clear();
    } else if (!command.empty()) {
      try {
        if (constexpr std::string_view kImage = "/image "; (command + ' ').starts_with(kImage)) {
          conversation.attach(typed_path(command.substr(kImage.size() - 1)));
          continue;
        }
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

  void add_to(Flags& flags) {
    flags.add_switch("-cnv,--conversation", chat_required, "chat (default, if the model has a template)");
    flags.add_switch("-no-cnv,--no-conversation", raw, "continue the text as it is");
    flags.add_switch("-i,--interactive", interactive, "go on chatting after -p or -f");
    flags.add_switch("-st,--single-turn", single_turn, "end after one reply");
  }

  std::optional<ChatTemplate> chat_template(std::optional<ChatTemplate> given, const Checkpoint& checkpoint,
                                            bool for_tools) const {
    if (raw && (chat_required || given))
      throw ArgumentError("-no-cnv cannot go with -cnv or a chat template");
    if (raw || given) return given;
    std::optional<ChatTemplate> own = load_chat_template(checkpoint, for_tools);
    if (!own && chat_required)
      throw ArgumentError("{}: the model has no chat template; give --chat-template or --chat-template-file",
                          checkpoint.path);
    return own;
  }
};

void add_state_flags(Flags& flags, ConversationOptions& options, bool& saves_reply) {
  flags.add("--prompt-cache", options.state_file, "FILE",
            "resume from this state file, and save to it after each reply");
  flags.add_switch("--prompt-cache-ro", options.save_state, "do not save to it", false);
  flags.add_switch("--prompt-cache-all", saves_reply, "save the reply's state too (default)");
  flags.add_switch("--show-timings", options.show_timings, "print token counts and speeds after each reply");
}

}  // namespace

int run_command(const Arguments& arguments) {
  Flags flags("run", "Chat with a model, or answer one prompt from -p, -f or standard input.");
  const PromptFlags prompt_flags(flags);
  ModeFlags mode;
  mode.add_to(flags);
  flags.section("Chat");
  const TemplateFlags template_flags(flags);
  const ChatFlags chat_flags(flags);
  ConversationOptions options;
  bool saves_reply = true;  // always so; the flag is llama.cpp's, and must not undo --prompt-cache-ro
  add_reply_flags(flags, options.request);
  add_state_flags(flags, options, saves_reply);
  const ConstraintFlags constraint_flags(flags);
  const SamplingFlags sampling_flags(flags);
  flags.add("--cfg-scale", options.request.guidance_scale, "X",
            "how far to steer away from the negative prompt; 1 is not at all (1)");
  ModelFlags model_flags(flags);
  model_flags.add_size_flags(flags);
  const AdapterFlags adapter_flags(flags);
  const DraftFlags draft_flags(flags);
  const ProjectorFlags projector_flags(flags);
  std::vector<std::string> picture_paths;
  flags.add("--image", picture_paths, "FILE", "a PNG or a JPEG for the first message (repeatable)");
  accept_idle_flags(flags, "--no-display-prompt; --simple-io");
  if (!flags.parse(arguments)) return 0;
  settle_reply_flags(options.request, prompt_flags.reads_escapes());

  for (const std::string& list : picture_paths) {
    for (const std::string& path : split_paths(list)) options.pictures.push_back(read_picture(path));
  }

  const Checkpoint checkpoint = model_flags.open();
  const DraftChoice drafts = draft_flags.read(model_flags.source());
  const Model model = build_model(checkpoint, model_flags.model_options(drafts.options.next_n));
  const Tokenizer tokenizer(checkpoint);
  options.chat_request = chat_flags.read_request();
  options.chat_options = {constraint_flags.read(), chat_flags.splits_reasoning(), true};
  options.prefill = prompt_flags.read_prefill();
  options.negative_prompt = prompt_flags.read_negative_prompt();
  if (options.negative_prompt)
    check_prompt_bytes(options.negative_prompt->size(), model.trained_context, "the negative prompt");
  if (options.negative_prompt.has_value() != (options.request.guidance_scale != 1)) {
    throw ArgumentError("a negative prompt and a --cfg-scale other than 1 need each other");
  }
  if (auto chosen =
          mode.chat_template(template_flags.read(), checkpoint, options.chat_request.contains("tools"))) {
    options.chat.emplace(std::move(*chosen), tokenizer);
  } else if (!options.chat_request.empty() || options.prefill) {
    throw ArgumentError(
        "messages, tools, a prefill and template arguments need a chat template, and none is in use");
  }
  const bool has_messages = options.chat_request.contains("messages");
  if (const std::optional<std::string> system = prompt_flags.read_system_prompt()) {
    if (!options.chat) throw ArgumentError("a system prompt needs a chat template, and none is in use");
    check_prompt_bytes(system->size(), model.trained_context, "the system prompt");
    Json& messages = options.chat_request.emplace("messages", Json::array()).first.value();
    messages.insert(messages.begin(), Json{{"role", "system"}, {"content", *system}});
  }
  options.request.sampling = sampling_flags.options(checkpoint);
  check_sampling(options.request.sampling, model.vocabulary);
  const std::optional<std::string> prompt = prompt_flags.read_prompt(has_messages);
  if (prompt && prompt->empty() && options.chat) throw ArgumentError("the prompt is empty");
  if (prompt) check_prompt_bytes(prompt->size(), model.trained_context, "the prompt");

  const bool goes_on = mode.interactive && !mode.single_turn && isatty(STDIN_FILENO) != 0;
  const bool may_get_pictures = !options.pictures.empty() || has_messages || !prompt || goes_on;
  ContextOptions context = model_flags.context_options();
  context.speculation = drafts.build(tokenizer);
  context.vision =
      open_vision(projector_flags.read(model_flags.source(), may_get_pictures), checkpoint, model);
  if (!options.pictures.empty()) require_vision(context.vision.get(), "--image");

  Engine engine(model, tokenizer, context);
  options.request.adapters = adapter_flags.load(engine.context());
  if (engine.context().plan().size > model.trained_context) {
    log(LogLevel::kWarning,
        fmt::format(
            "a text is limited to the model's trained length of {} tokens; --rope-scale stretches that",
            model.trained_context));
  }
  Conversation conversation(engine, tokenizer, std::move(options));
  if (prompt || has_messages) {
    const Finish finish = conversation.answer(prompt);
    if (!goes_on) return finish == Finish::kCancelled ? kInterruptedStatus : 0;
  }
  converse(conversation, mode.single_turn);
  return 0;
}

}  // namespace suri::cli
