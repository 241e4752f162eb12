#include "server/routes/messages_input.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "chat/history/request.h"
#include "server/routes/blocks.h"

namespace suri::server {
namespace {

// Null for a block of another type.
Json image_block(Fields& block, Call& call) {
  if (block.get<std::string>("type") != "image") return nullptr;
  Fields source = block.object("source");
  const auto type = source.get<std::string>("type");
  if (type == "url") return picture_part(call, source.get<std::string>("url"), source.name("url"));
  if (type != "base64")
    throw UnsupportedError("{}: expected base64, not {}", source.name("type"), quote(type));
  return picture_part(call, "data:;base64," + source.get<std::string>("data"), source.name("data"));
}

Json result_message(Fields& block, Call& call) {
  Json content = read_content(block, "content", [&](Fields& part) { return image_block(part, call); });
  if (block.get("is_error", false)) {
    if (content.is_array()) {
      content.insert(content.begin(), Json{{"type", "text"}, {"text", "Error:"}});
    } else if (auto& text = content.get_ref<std::string&>(); !text.starts_with("Error")) {
      text.insert(0, "Error: ");
    }
  }
  return {{"role", "tool"},
          {"tool_call_id", block.get<std::string>("tool_use_id")},
          {"content", std::move(content)}};
}

// Results become messages of their own, before the text that came with them.
void add_turn(Fields& turn, Call& call, Json& messages) {
  const auto role = turn.get<std::string>("role");
  if (role != "user" && role != "assistant" && role != "system")
    reject(turn.name("role"), fmt::format("expected user or assistant, not {}", quote(role)));
  const Json& content = turn.require("content");
  if (content.is_string()) return messages.push_back({{"role", role}, {"content", content}});
  Json message = {{"role", role}, {"content", Json::array()}};
  std::string reasoning;
  const size_t before = messages.size();
  for (Fields& block : turn.objects("content")) {
    const auto type = block.get<std::string>("type");
    if (type == "text") {
      message["content"].push_back(block.get<std::string>("text"));
    } else if (type == "image") {
      message["content"].push_back(image_block(block, call));
    } else if (type == "thinking") {
      reasoning += block.get<std::string>("thinking");
    } else if (type == "tool_use") {
      message["tool_calls"].push_back(
          {{"id", block.get<std::string>("id")},
           {"function",
            {{"name", block.get<std::string>("name")}, {"arguments", block.object("input").json()}}}});
    } else if (type == "tool_result") {
      messages.push_back(result_message(block, call));
    } else if (type != "redacted_thinking") {
      throw UnsupportedError("{}: only text, images, thinking and tools are understood, not {}",
                             block.name("type"), quote(type));
    }
  }
  if (!reasoning.empty()) message["reasoning_content"] = reasoning;
  if (messages.size() == before || !message["content"].empty()) messages.push_back(std::move(message));
}

void add_tools(Call& call, Json& chat) {
  Fields& body = call.body;
  body.limit_items("tools", kMaxTools);
  for (Fields& tool : body.objects("tools")) {
    if (!is_offered(tool, "custom", call.service)) continue;
    chat["tools"].push_back({{"name", tool.get<std::string>("name")},
                             {"description", tool.get<std::string>("description", "")},
                             {"parameters", tool.object("input_schema").json()}});
  }
  Fields choice = body.object("tool_choice");
  const auto type = choice.get<std::string>("type", "auto");
  if (type != "auto" && type != "any" && type != "tool" && type != "none")
    reject(choice.name("type"), fmt::format("expected auto, any, tool or none, not {}", quote(type)));
  chat["tool_choice"] = type == "tool" ? Json{{"name", choice.get<std::string>("name")}}
                                       : Json(type == "any" ? "required" : type);
  if (const auto is_single = choice.optional<bool>("disable_parallel_tool_use"))
    chat["parallel_tool_calls"] = !*is_single;
}

// Claude Code starts it with a line for Anthropic's accounts, which changes and so would defeat the cache.
std::string read_system(Fields& body) {
  std::string text = read_text_parts(body, "system");
  if (text.starts_with("x-anthropic-billing-header:"))
    text.erase(0, std::min(text.find('\n'), text.size()) + 1);
  return text;
}

}  // namespace

Json read_anthropic_chat(Call& call) {
  Json messages = Json::array();
  if (std::string system = read_system(call.body); !system.empty())
    messages.push_back({{"role", "system"}, {"content", std::move(system)}});
  if (call.body.require("messages").empty()) reject("messages", "the list is empty");
  call.body.limit_items("messages", kMaxMessages);
  for (Fields& turn : call.body.objects("messages")) add_turn(turn, call, messages);
  Json chat = {{"messages", std::move(messages)}};
  add_tools(call, chat);
  // Clients that do not ask for thinking expect the text first.
  chat["chat_template_kwargs"] = {{"enable_thinking", false}, {"thinking", false}};
  return chat;
}

}  // namespace suri::server
