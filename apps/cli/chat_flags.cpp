#include "cli/chat_flags.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace suri::cli {
namespace {

std::optional<bool> read_mode(const std::string& mode, std::string_view flag) {
  if (mode == "on" || mode == "true" || mode == "1") return true;
  if (mode == "off" || mode == "false" || mode == "0") return false;
  if (mode != "auto") throw ArgumentError("{} must be on, off or auto, not {}", flag, quote(mode));
  return std::nullopt;
}

}  // namespace

TemplateFlags::TemplateFlags(Flags& flags) {
  flags.add("--chat-template", named_, "NAME", "a built-in template, or Jinja, in place of the model's own");
  flags.add("--chat-template-file", file_, "FILE", "the same from a file of Jinja");
}

std::optional<ChatTemplate> TemplateFlags::read() const {
  if (named_ && file_)
    throw ArgumentError("--chat-template and --chat-template-file set the same thing; give only one");
  if (named_) return chat_template_from(*named_, "--chat-template");
  return file_ ? std::optional(read_chat_template(*file_)) : std::nullopt;
}

ReasoningFlags::ReasoningFlags(Flags& flags) {
  flags.add("--chat-template-kwargs", template_arguments_, "JSON", "variables for the template");
  flags.add_switch("--jinja", jinja_, "use the template (default)");
  flags.add_switch("--no-jinja", jinja_, "refused: --chat-template names a built-in one", false);
  flags.add("-rea,--reasoning", reasoning_, "MODE", "on, off or auto (default): sets enable_thinking");
  flags.add("--reasoning-format", reasoning_format_, "KIND",
            "auto (default) keeps reasoning apart, none leaves it in the reply");
}

Json ReasoningFlags::template_arguments(Json given) const {
  if (!jinja_)
    throw ArgumentError("--no-jinja: every template is Jinja; --chat-template names a built-in one");
  if (template_arguments_) given = parse_json(*template_arguments_, "--chat-template-kwargs");
  if (template_arguments_ && !given.is_object())
    throw ArgumentError("--chat-template-kwargs: expected an object, not {}", given.type_name());
  const std::optional<bool> is_on = read_mode(reasoning_, "--reasoning");
  if (is_on && (given.is_null() || given.is_object()))
    given.update({{"enable_thinking", *is_on}, {"thinking", *is_on}});
  return given;
}

ChatFlags::ChatFlags(Flags& flags) : reasoning_(flags) {
  flags.add("--messages", request_file_, "FILE",
            "the chat so far: a JSON list, or an object that has it and the tools");

  flags.add("--tools", tools_file_, "FILE", "a JSON list of the functions that the model may call");
  flags.add("--tool-choice", tool_choice_, "CHOICE", "auto (default), none, required or a function's name");
  flags.add_optional("--parallel-tool-calls", parallel_calls_, "on", "MODE",
                     "on (implied), off or auto (default)");
}

Json ChatFlags::read_request() const {
  Json request = Json::object();
  if (request_file_) {
    Json given = read_json_file(*request_file_);
    request = given.is_object() ? std::move(given) : Json{{"messages", std::move(given)}};
    if (!request["messages"].is_array())
      throw FormatError("{}: expected a list of messages, or an object with \"messages\"", *request_file_);
    for (const auto& [key, value] : request.items()) {
      if (key != "messages" && key != "tools" && key != "tool_choice" && key != "parallel_tool_calls" &&
          key != "chat_template_kwargs") {
        throw FormatError("{}: the field {} is not read from this file; use its flag", *request_file_,
                          quote(key));
      }
    }
  }
  if (tools_file_) request["tools"] = read_json_file(*tools_file_);
  if (tool_choice_) {
    const bool is_mode = tool_choice_ == "auto" || tool_choice_ == "none" || tool_choice_ == "required";
    request["tool_choice"] = is_mode ? Json(*tool_choice_) : Json{{"name", *tool_choice_}};
  }
  if (const std::optional<bool> is_on = read_mode(parallel_calls_, "--parallel-tool-calls"))
    request["parallel_tool_calls"] = *is_on;
  if (Json arguments = reasoning_.template_arguments(request.value("chat_template_kwargs", Json()));
      !arguments.is_null())
    request["chat_template_kwargs"] = std::move(arguments);
  return request;
}

bool ReasoningFlags::splits_reasoning() const {
  if (reasoning_format_ != "auto" && reasoning_format_ != "deepseek" && reasoning_format_ != "none") {
    throw ArgumentError("--reasoning-format must be auto, deepseek or none, not {}",
                        quote(reasoning_format_));
  }
  return reasoning_format_ != "none";
}

}  // namespace suri::cli
