#include "chat/history/repairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/hash.h"
#include "chat/history/request.h"
#include "chat/replies/call_writer.h"
#include "chat/replies/tool_formats.h"

namespace suri {
namespace {

using Messages = Json::array_t;

bool has_role(const Json& message, const char* role) { return message["role"] == role; }

std::string& text_of(Json& message) { return message["content"].get_ref<std::string&>(); }

void add_paragraph(Json& message, const std::string& text) {
  std::string& content = text_of(message);
  content.append(content.empty() || text.empty() ? "" : "\n\n").append(text);
}

std::string write_own_calls(const ToolFormat& format, const Json& calls, OwnText& own) {
  return write_calls(format, calls, [&](std::string_view text) { return own.stand_in(text); });
}

void describe_tools(Messages& messages, const Json& tools, const ToolFormat& format, OwnText& own) {
  std::string text = "You can call these tools:\n";
  for (const Json& tool : tools) text += tool["function"].dump() + '\n';
  const Json example =
      Json::parse(R"([{"function": {"name": "tool_name", "arguments": {"argument_name": "value"}}}])");
  text += "\nTo call one, write:\n" + write_own_calls(format, example, own) +
          "\nIf you need none, answer in plain text.";
  if (!has_role(messages[0], "system"))
    messages.insert(messages.begin(), Json{{"role", "system"}, {"content", ""}});
  add_paragraph(messages[0], text);
}

void shorten_ids(Messages& messages) {
  const auto shorten = [](Json& id) {
    const auto& text = id.get_ref<const std::string&>();
    if (text.size() != kCallIdLength) id = make_call_id(hash_bytes(text.data(), text.size()));
  };
  for (Json& message : messages) {
    if (has_role(message, "tool")) shorten(message["tool_call_id"]);
    if (!has_calls(message)) continue;
    for (Json& call : message["tool_calls"]) shorten(call["id"]);
  }
}

// Each call gets a message of its own, followed by its result.
void separate_calls(Messages& messages) {
  Messages separate;
  for (auto message = messages.begin(); message != messages.end();) {
    const auto rest =
        std::find_if(message + 1, messages.end(), [](const Json& next) { return !has_role(next, "tool"); });
    std::multimap<std::string, Json*> results;  // by id, and then in their order
    for (auto result = message + 1; result != rest; ++result)
      results.emplace((*result)["tool_call_id"].get<std::string>(), &*result);
    const Json calls = has_calls(*message) ? std::exchange((*message)["tool_calls"], {}) : Json::array();
    separate.push_back(std::move(*message));
    for (size_t index = 0; index < calls.size(); ++index) {
      if (index > 0) separate.push_back({{"role", "assistant"}, {"content", ""}});
      separate.back()["tool_calls"] = Messages{calls[index]};
      const auto& id = calls[index]["id"].get_ref<const std::string&>();
      const auto result = results.lower_bound(id);
      if (result == results.end() || result->first != id) continue;
      separate.push_back(std::exchange(*result->second, {}));
      results.erase(result);
    }
    for (auto result = message + 1; result != rest; ++result) {
      if (!result->is_null()) separate.push_back(std::move(*result));
    }
    message = rest;
  }
  messages = std::move(separate);
}

void fit_calls(Json& message, const TemplateAbilities& can, const ToolFormat& format, OwnText& own) {
  if (!can.calls) {
    add_paragraph(message, write_own_calls(format, message["tool_calls"], own));
    message.erase("tool_calls");
  } else if (!can.object_arguments) {
    for (Json& call : message["tool_calls"])
      call["function"]["arguments"] = call["function"]["arguments"].dump();
  }
}

// What has no role of its own in the template is told as the user's.
void fit_roles(Messages& messages, const TemplateAbilities& can) {
  Messages fitted;
  bool last_was_recast = false;
  for (Json& message : messages) {
    const bool is_system = has_role(message, "system");
    if (is_system && !can.later_system && fitted.size() == 1 && has_role(fitted[0], "system")) {
      add_paragraph(fitted[0], text_of(message));
      continue;
    }
    const bool is_recast = is_system ? !(fitted.empty() ? can.first_system : can.later_system)
                                     : has_role(message, "tool") && !can.results;
    if (is_recast) {
      const std::string heading =
          is_system ? "" : fmt::format("The tool {} returned:\n", message["name"].get<std::string>());
      message = {{"role", "user"}, {"content", heading + text_of(message)}};
    }
    const bool joins = is_recast || last_was_recast;
    last_was_recast = is_recast;
    if (joins && !fitted.empty() && has_role(fitted.back(), "user") && has_role(message, "user")) {
      add_paragraph(fitted.back(), text_of(message));
    } else {
      fitted.push_back(std::move(message));
    }
  }
  messages = std::move(fitted);
}

// The blank stands in for a turn that did not happen; some templates refuse an empty one.
void fit_order(Messages& messages, const TemplateAbilities& can) {
  Messages fitted;
  for (Json& message : messages) {
    const bool is_user = has_role(message, "user");
    const bool is_assistant = has_role(message, "assistant");
    const bool is_first = fitted.empty() || (fitted.size() == 1 && has_role(fitted[0], "system"));
    if (is_assistant && is_first && !can.any_order) fitted.push_back({{"role", "user"}, {"content", " "}});
    if (is_user && !is_first && (has_role(fitted.back(), "tool") || has_calls(fitted.back())) &&
        !can.user_after_result)
      fitted.push_back({{"role", "assistant"}, {"content", " "}});
    if (!can.any_order && (is_user || is_assistant) && !is_first &&
        fitted.back()["role"] == message["role"] && !has_calls(fitted.back())) {
      add_paragraph(fitted.back(), text_of(message));
      message["content"] = std::move(text_of(fitted.back()));
      fitted.pop_back();
    }
    fitted.push_back(std::move(message));
  }
  messages = std::move(fitted);
}

}  // namespace

Json fit_messages(Json list, const Json& tools, const TemplateAbilities& can, const ToolFormat& format,
                  OwnText& own) {
  auto& messages = list.get_ref<Messages&>();
  if (!tools.empty()) describe_tools(messages, tools, format, own);
  if (!can.any_ids) shorten_ids(messages);
  if (can.calls && !can.parallel_calls) separate_calls(messages);
  for (Json& message : messages) {
    if (has_calls(message)) fit_calls(message, can, format, own);
  }
  fit_roles(messages, can);
  fit_order(messages, can);
  for (Json& message : messages) {
    if (can.null_content && has_calls(message) && text_of(message).empty()) message["content"] = nullptr;
  }
  return list;
}

}  // namespace suri
