#include "chat/chat_format.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "chat/history/content_parts.h"
#include "chat/history/repairs.h"
#include "chat/history/request.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/clock.h"
#include "chat/replies/phrase.h"
#include "chat/replies/reply_grammar.h"
#include "chat/replies/tool_formats.h"
#include "text/tokenizer.h"

namespace suri {
namespace {

const Json& field_or_null(const Json& object, const char* key) {
  static const Json null;
  return object.contains(key) ? object[key] : null;
}

std::string dump_checked(const Json& value, std::string_view name) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    throw ArgumentError("{}: a text is not UTF-8", name);
  }
}

// Leaves in the syntax the tools that may be called.
void choose_tools(const Json& request, const Json& tools, bool is_generic, ReplySyntax& syntax,
                  ReplyDemands& demands) {
  const Json& choice = field_or_null(request, "tool_choice");
  const Json& named = field_or_null(choice.contains("function") ? choice["function"] : choice, "name");
  if (!choice.is_null() && choice != "auto" && choice != "none" && choice != "required" &&
      !named.is_string()) {
    throw ArgumentError(
        R"(tool_choice must be "auto", "none", "required" or {{"type": "function", "function": {{"name": ...}}}})");
  }
  const Json& parallel = field_or_null(request, "parallel_tool_calls");
  if (!parallel.is_null() && !parallel.is_boolean())
    throw ArgumentError("parallel_tool_calls: expected a boolean, not {}", parallel.type_name());
  demands.bans_calls = choice == "none";
  demands.needs_call = choice == "required" || named.is_string();
  // A model that is made to call, or that does not know the format, may go on calling until its context is
  // full.
  const bool calls_by_itself = !demands.needs_call && !is_generic;
  demands.allows_parallel_calls =
      (parallel.is_null() ? calls_by_itself : parallel == true) && !named.is_string();
  for (const Json& tool : tools) {
    const Json& function = tool["function"];
    if (named.is_string() && function["name"] != named) continue;
    syntax.tools.push_back(
        {function["name"].get<std::string>(), std::make_shared<Json>(function["parameters"])});
  }
  if (demands.needs_call && syntax.tools.empty()) {
    throw ArgumentError("tool_choice: there is no tool {}",
                        named.is_string() ? quote(named.get<std::string>()) : "to call");
  }
}

// The start of the reply, in the prompt and in the syntax.
class Opening {
 public:
  Opening(RenderedChat& prompt, ReplySyntax& syntax, const ReasoningStyle& style)
      : prompt_(prompt), syntax_(syntax), style_(style) {
    const std::string_view own =
        std::string_view(prompt.text).substr(prompt.spans.empty() ? 0 : prompt.spans.back().bytes.end);
    const std::string_view solid = own.substr(0, own.find_last_not_of(kBlanks) + 1);
    is_open_ = solid.ends_with(style.open);
    is_closed_ = solid.ends_with(style.close);
    syntax.prefix = is_open_ ? own.substr(solid.size() - style.open.size()) : style.lead;
  }

  bool is_closed() const { return is_closed_; }

  void skip_reasoning() {
    if (!std::exchange(is_open_, false)) return;
    prompt_.text.append(style_.close).append("\n\n");
    syntax_.prefix.clear();
    is_closed_ = true;
  }

  void prefill(std::string_view reasoning, std::string_view content, int message) {
    const bool spells_reasoning = !is_closed_ && content.starts_with(style_.open);
    if (spells_reasoning) {
      content.remove_prefix(style_.open.size());
      reasoning = content.substr(0, content.find(style_.close));
      content.remove_prefix(reasoning.size());
    }
    if (!is_open_ && !is_closed_ && (spells_reasoning || !reasoning.empty())) {
      add_own(style_.open.substr(style_.lead.size()));
      is_open_ = true;
    }
    if (is_open_) add_given(reasoning, message);
    if (content.empty()) return;
    if (spells_reasoning) content.remove_prefix(style_.close.size());
    if (is_open_) add_own(style_.close);
    if (is_open_ && !spells_reasoning && style_.lead.empty()) add_own("\n\n");
    add_own(style_.answer.substr(is_open_ ? 0 : style_.lead.size()));
    add_given(content, message);
  }

 private:
  void add_own(std::string_view text) {
    prompt_.text += text;
    syntax_.prefix += text;
  }

  void add_given(std::string_view text, int message) {
    if (!text.empty())
      prompt_.spans.push_back({{prompt_.text.size(), prompt_.text.size() + text.size()}, message});
    add_own(text);
  }

  RenderedChat& prompt_;
  ReplySyntax& syntax_;
  const ReasoningStyle& style_;
  bool is_open_;
  bool is_closed_;
};

}  // namespace

ChatFormat::ChatFormat(ChatTemplate chat_template, const Tokenizer& tokenizer)
    : template_(std::move(chat_template)),
      tokenizer_(&tokenizer),
      format_(&tool_format_of(template_.source())),
      reasoning_(reasoning_style_of(template_.source())) {
  const auto shows_chats = [&](bool with_tool_list, bool with_parts) {
    needs_tool_list_ = with_tool_list;
    needs_parts_ = with_parts;
    abilities_ = probe_template(probe_renderer());
    return abilities_.without_tools;
  };
  if (!shows_chats(false, false) && !shows_chats(true, false) && !shows_chats(false, true))
    shows_chats(true, false);
  // The template may well write calls, but not in a way that can be read back.
  if (format_->signs.empty()) abilities_.lists_tools = abilities_.calls = abilities_.results = false;
}

RenderedChat ChatFormat::render(const Json& messages, const Json& tools, const Json& arguments,
                                int64_t most_steps) const {
  Json variables = arguments.is_null() ? Json::object() : arguments;
  variables["messages"] = messages;
  // transformers passes None for absent tools and documents, and templates test `tools is not none`.
  variables["tools"] = !tools.empty() ? tools : needs_tool_list_ ? Json::array() : Json();
  variables.emplace("documents", nullptr);
  variables.emplace("add_generation_prompt", true);
  add_token_variables(variables, *tokenizer_);
  return template_.render(variables, most_steps);
}

ProbeRenderer ChatFormat::probe_renderer() const {
  constexpr int64_t kMaxProbeSteps = 500'000;  // up to 64 probes then take as long as one usual rendering may
  return [this](Json messages, const Json& tools) {
    for (Json& message : messages) {
      Json& content = message["content"];
      if (needs_parts_ && content.is_string()) content = Json::array({text_part(content.get<std::string>())});
    }
    return render(messages, tools, {}, kMaxProbeSteps).text;
  };
}

RenderedChat ChatFormat::render_listing(const Json& messages, const Json& tools,
                                        const Json& arguments) const {
  try {
    return render(messages, tools, arguments);
  } catch (const OutOfStepsError&) {
    throw;
  } catch (const Error&) {
    if (tools.empty()) throw;
    return render(messages, simplify_tools(tools), arguments);
  }
}

PreparedChat ChatFormat::render_fitted(Json messages, const Json& tools, const Json& arguments,
                                       std::vector<ChatImage> images, const std::string& placeholder) const {
  OwnText own(dump_checked(messages, "messages") + dump_checked(tools, "tools"));
  ContentParts parts(std::move(images), placeholder, needs_parts_, own);
  parts.flatten(messages);
  messages =
      fit_messages(std::move(messages), abilities_.lists_tools ? Json() : tools, abilities_, *format_, own);
  std::map<std::string, bool> writes_pictures;  // by role
  parts.unflatten(messages, [&](const std::string& role) {
    const auto [known, is_new] = writes_pictures.try_emplace(role);
    if (is_new) known->second = probe_pictures(probe_renderer(), abilities_, role, placeholder);
    return known->second;
  });
  std::vector<OwnText::Place> places;
  PreparedChat chat{
      own.restore(render_listing(messages, abilities_.lists_tools ? tools : Json(), arguments), places)};
  chat.images = parts.locate(chat.prompt, places);
  return chat;
}

PreparedChat ChatFormat::prepare(const Json& request, const ChatOptions& options) const {
  if (!request.is_object())
    throw ArgumentError("a chat request must be an object, not {}", request.type_name());
  check_prompt_bytes(content_bytes(field_or_null(request, "messages")), options.context, "messages");
  std::vector<ChatImage> images;
  Json messages = tidy_messages(field_or_null(request, "messages"),
                                options.image_placeholder.empty() ? nullptr : &images);
  const Json tools = field_or_null(request, "tools").is_null() ? Json::array() : tidy_tools(request["tools"]);
  const jinja::FixedClock clock(options.now);
  const Json& arguments = field_or_null(request, "chat_template_kwargs");
  if (!arguments.is_null() && !arguments.is_object())
    throw ArgumentError("chat_template_kwargs: expected an object, not {}", arguments.type_name());
  auto syntax = std::make_shared<ReplySyntax>(
      ReplySyntax{.splits_reasoning = options.splits_reasoning, .repeats_prefix = options.repeats_prefill});
  ReplyDemands demands{.constraint = options.constraint};
  choose_tools(request, tools, format_->signs.empty(), *syntax, demands);
  if (!syntax->tools.empty()) syntax->format = format_;

  Json prefilled = {{"content", ""}};
  if (options.takes_prefill && messages.size() > 1 && messages.back()["role"] == "assistant" &&
      !has_calls(messages.back())) {
    prefilled = std::move(messages.back());
    messages.erase(messages.size() - 1);
  }
  const std::string prefill = text_of_parts(prefilled["content"], images);
  const auto prefilled_index = static_cast<int>(messages.size());
  PreparedChat chat =
      render_fitted(std::move(messages), tools, arguments, std::move(images), options.image_placeholder);
  chat.syntax = syntax;

  const ReasoningStyle& style = reasoning_ != nullptr ? *reasoning_ : usual_reasoning_style();
  Opening opening(chat.prompt, *syntax, style);
  const bool is_turned_off = field_or_null(arguments, "enable_thinking") == false;
  if (is_turned_off) opening.skip_reasoning();
  const size_t rendered = chat.prompt.text.size();
  opening.prefill(prefilled.value("reasoning_content", ""), prefill, prefilled_index);
  chat.continues_text = chat.prompt.text.size() > rendered;
  check_prompt_bytes(chat.prompt.text.size(), options.context, "messages");

  // Some models reason though their templates say nothing of it. Under a constraint, they are not invited to.
  const bool may_reason = (reasoning_ != nullptr && !(is_turned_off && style.lead.empty())) ||
                          syntax->prefix.starts_with(style.open) ||
                          (!demands.constraint && !demands.needs_call);
  if (may_reason && !opening.is_closed()) {
    syntax->reasoning = &style;
    syntax->reasoning_end = tokenizer_->encode(style.close, {.add_special = false});
  }
  syntax->spelled = find_marker_tokens(*syntax, *tokenizer_);
  chat.grammar = make_reply_grammar(*syntax, demands, *tokenizer_);
  if (demands.bans_calls) syntax->format = nullptr;
  return chat;
}

}  // namespace suri
