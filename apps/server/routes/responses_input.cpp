#include "server/routes/responses_input.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "server/routes/blocks.h"
#include "server/routes/generation.h"

namespace suri::server {
namespace {

// The reasoning, the text and the calls of one turn are items of their own.
Json& assistant_turn(Json& messages) {
  if (messages.empty() || messages.back()["role"] != "assistant")
    messages.push_back({{"role", "assistant"}, {"content", Json::array()}});
  return messages.back();
}

// Null for a part of another type.
Json input_image(Fields& part, Call& call) {
  if (part.get<std::string>("type") != "input_image") return nullptr;
  if (part.find("file_id") != nullptr)
    throw UnsupportedError("{}: the server stores no files; send the picture as a data URL",
                           part.name("file_id"));
  return picture_part(call, part.get<std::string>("image_url"), part.name("image_url"));
}

void add_item(Fields item, Call& call, Json& messages) {
  const auto read_picture = [&](Fields& part) { return input_image(part, call); };
  const auto type = item.get<std::string>("type", "message");
  if (type == "message") {
    const auto role = item.get<std::string>("role");
    item.require("content");
    if (role == "assistant")
      return assistant_turn(messages)["content"].push_back(read_text_parts(item, "content"));
    messages.push_back({{"role", role}, {"content", read_content(item, "content", read_picture)}});
  } else if (type == "reasoning") {
    const std::string text = read_text_parts(item, "content");
    assistant_turn(messages)["reasoning_content"] = text.empty() ? read_text_parts(item, "summary") : text;
  } else if (type == "function_call") {
    assistant_turn(messages)["tool_calls"].push_back(
        {{"id", item.get<std::string>("call_id")},
         {"function",
          {{"name", item.get<std::string>("name")}, {"arguments", item.get<std::string>("arguments")}}}});
  } else if (type == "function_call_output") {
    messages.push_back({{"role", "tool"},
                        {"tool_call_id", item.get<std::string>("call_id")},
                        {"content", read_content(item, "output", read_picture)}});
  } else {
    throw UnsupportedError("{}: only messages, reasoning and function calls are understood, not {}",
                           item.name("type"), quote(type));
  }
}

}  // namespace

Json read_items(Call& call) {
  Json items = Json::array();
  if (const auto id = call.body.optional<std::string>("previous_response_id")) {
    const auto previous = call.service.responses.find(*id);
    if (!previous)
      reject("previous_response_id", fmt::format("the response {} is not stored, or no longer", quote(*id)));
    items = parse_request_json(previous->items, "previous_response_id");
  }
  const Json& input = call.body.require("input");
  if (input.is_string()) {
    items.push_back({{"role", "user"}, {"content", input}});
    return items;
  }
  for (const Fields& item : call.body.objects("input")) items.push_back(item.json());
  if (items.empty()) reject("input", "the list is empty");
  return items;
}

Json chat_of_items(const Json& items, Call& call) {
  Json messages = Json::array();
  if (const auto instructions = call.body.optional<std::string>("instructions"))
    messages.push_back({{"role", "system"}, {"content", *instructions}});
  // An error names an item as the client counts.
  const Json& input = call.body.require("input");
  ptrdiff_t index = (input.is_array() ? std::ssize(input) : 1) - std::ssize(items);
  for (const Json& item : items) {
    add_item(Fields(item, index < 0 ? "previous_response_id" : fmt::format("input[{}]", index)), call,
             messages);
    ++index;
  }
  Json chat = {{"messages", std::move(messages)}};
  copy_tool_fields(call, chat);
  return chat;
}

}  // namespace suri::server
