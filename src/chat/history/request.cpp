#include "chat/history/request.h"

#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/range.h"
#include "chat/replies/call_writer.h"

namespace suri {
namespace {

// Objects keep their order, so a search for a key is linear.
constexpr size_t kMostKeysOfAnObject = 256;

// Null counts as absent.
const Json* find_field(const Json& object, const char* key, const std::string& path) {
  if (!object.is_object()) throw ArgumentError("{}: expected an object, not {}", path, object.type_name());
  const auto field = object.find(key);
  return field == object.end() || field->is_null() ? nullptr : &*field;
}

std::string string_field(const Json& object, const char* key, const std::string& path,
                         const char* absent = nullptr) {
  const Json* field = find_field(object, key, path);
  if (field == nullptr && absent == nullptr) throw ArgumentError("{}.{} is missing", path, key);
  if (field != nullptr && !field->is_string())
    throw ArgumentError("{}.{}: expected a string, not {}", path, key, field->type_name());
  return field == nullptr ? absent : field->get<std::string>();
}

void check_list(const Json& list, const std::string& path) {
  if (!list.is_array()) throw ArgumentError("{}: expected a list, not {}", path, list.type_name());
}

// In OpenAI's form or in that of transformers.
ChatImage image_of(const Json& part, const std::string& path) {
  for (const char* key : {"image_url", "url", "image", "path"}) {
    const Json* source = find_field(part, key, path);
    if (source == nullptr) continue;
    const std::string field = fmt::format("{}.{}", path, key);
    return {source->is_object() ? string_field(*source, "url", field) : string_field(part, key, path), field};
  }
  throw ArgumentError("{}.image_url is missing", path);
}

Json part_of(const Json& part, const std::string& path, std::vector<ChatImage>* images) {
  if (part.is_string()) return part;
  const std::string type = string_field(part, "type", path, "text");
  if (type.ends_with("text") || type == "refusal")
    return string_field(part, type == "refusal" ? "refusal" : "text", path);
  if (type != "image_url" && type != "input_image" && type != "image")
    throw UnsupportedError("{}: {} is not supported; only text and pictures are understood", path,
                           quote(type));
  if (images == nullptr) {
    throw UnsupportedError("{}: {} is not supported without a projector (mmproj), which reads pictures", path,
                           quote(type));
  }
  images->push_back(image_of(part, path));
  return images->size() - 1;
}

Json content_of(const Json& message, const std::string& path, std::vector<ChatImage>* images) {
  if (const Json* audio = find_field(message, "audio", path); audio != nullptr && !audio->empty())
    throw UnsupportedError("{}.audio: it is not supported; only text and pictures are understood", path);
  if (const Json* beside = find_field(message, "images", path); beside != nullptr && !beside->empty())
    throw UnsupportedError("{}.images: it is not supported; send them as image_url parts of the content",
                           path);
  const Json* content = find_field(message, "content", path);
  if (content == nullptr || !content->is_array()) return string_field(message, "content", path, "");
  Json parts = Json::array();
  for (const Json& part : *content)
    parts.push_back(part_of(part, fmt::format("{}.content[{}]", path, parts.size()), images));
  if (parts.empty()) return "";
  return parts.size() == 1 && parts[0].is_string() ? parts[0] : parts;
}

// A client sends back what it got, which may be the arguments of a call that was cut off.
Json arguments_of(const Json& function, const std::string& path, size_t& json_parts) {
  const Json* given = find_field(function, "arguments", path);
  if (given == nullptr || (given->is_string() && given->get_ref<const std::string&>().empty()))
    return Json::object();
  Json arguments = *given;
  try {
    if (given->is_string())
      arguments = parse_request_json(given->get_ref<const std::string&>(), path, json_parts);
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): it stays a string
  }
  return arguments.is_object() ? arguments : Json{{"arguments", arguments}};
}

class MessageTidier {
 public:
  explicit MessageTidier(std::vector<ChatImage>* images) : images_(images) {}

  Json tidy(const Json& given, const std::string& path) {
    std::string role = string_field(given, "role", path);
    check_range(path + ": the count of keys", given.size(), 0, kMostKeysOfAnObject);
    if (role == "developer") role = "system";
    if (role == "function") role = "tool";
    Json message = {{"role", role}, {"content", content_of(given, path, images_)}};
    for (const auto& [key, value] : given.items()) {
      if (!value.is_null() && key != "content" && key != "tool_calls" && key != "function_call")
        message.emplace(key, Json(value));
    }
    if (const Json* calls = find_field(given, "tool_calls", path))
      add_calls(*calls, message, path + ".tool_calls");
    if (const Json* call = find_field(given, "function_call", path))
      add_calls(Json::array({{{"function", *call}}}), message, path + ".function_call");
    if (role == "tool") add_source(message, path);
    if (role == "assistant") add_reasoning(message, path);
    return message;
  }

 private:
  void add_calls(const Json& calls, Json& message, const std::string& path) {
    check_list(calls, path);
    unanswered_.clear();
    answered_.clear();
    for (const Json& call : calls) {
      const std::string call_path = fmt::format("{}[{}]", path, unanswered_.size());
      const Json* function = find_field(call, "function", call_path);
      const std::string function_path = call_path + ".function";
      if (function == nullptr) throw ArgumentError("{} is missing", function_path);
      const std::string id = string_field(call, "id", call_path, make_call_id(names_.size()).c_str());
      names_[id] = string_field(*function, "name", function_path);
      unanswered_.push_back(id);
      message["tool_calls"].push_back(
          {{"id", id},
           {"type", "function"},
           {"function",
            {{"name", names_[id]}, {"arguments", arguments_of(*function, function_path, argument_parts_)}}}});
    }
  }

  void add_source(Json& message, const std::string& path) {
    const std::string id =
        string_field(message, "tool_call_id", path, unanswered_.empty() ? "" : unanswered_[0].c_str());
    answered_.insert(id);
    while (!unanswered_.empty() && answered_.contains(unanswered_.front())) unanswered_.pop_front();
    message["tool_call_id"] = id;
    message["name"] = string_field(message, "name", path, names_.contains(id) ? names_[id].c_str() : "tool");
    constexpr size_t kMostSourceBytes = 64 << 20;  // many results may each copy one long name
    source_bytes_ += id.size() + message["name"].get_ref<const std::string&>().size();
    check_range(path + ": the bytes of all the results' names and ids", source_bytes_, 0, kMostSourceBytes);
  }

  // Templates look for it under two names. gpt-oss's refuses `thinking` beside both content and calls.
  static void add_reasoning(Json& message, const std::string& path) {
    const std::string reasoning = string_field(message, "reasoning_content", path,
                                               string_field(message, "reasoning", path, "").c_str());
    if (reasoning.empty()) return;
    message["reasoning_content"] = reasoning;
    const auto* text = message["content"].get_ptr<const std::string*>();
    if (!has_calls(message) || (text != nullptr && text->empty())) message["thinking"] = reasoning;
  }

  std::vector<ChatImage>* images_;
  size_t argument_parts_ = 0;                 // of the JSON in all the calls
  std::map<std::string, std::string> names_;  // of the calls, by id
  std::deque<std::string> unanswered_;        // the last calls, from the first one that has no result
  std::set<std::string> answered_;
  size_t source_bytes_ = 0;
};

void check_tool_name(const std::string& name, const std::string& path) {
  const auto breaks_a_call = [](char byte) {
    return static_cast<uint8_t>(byte) < ' ' ||
           std::string_view("\"\\<>(){}[]").find(byte) != std::string_view::npos;
  };
  if (name.empty() || name.starts_with(' ') || name.ends_with(' ') ||
      std::ranges::any_of(name, breaks_a_call)) {
    throw ArgumentError("{}.name: {} is empty, or has quotes, brackets, backslashes or outer blanks", path,
                        quote(name));
  }
}

// Under OpenAI's key, Anthropic's or MCP's.
Json parameters_of(const Json& function, const std::string& path) {
  for (const char* key : {"parameters", "input_schema", "inputSchema"}) {
    if (const Json* given = find_field(function, key, path)) return *given;
  }
  for (const auto& [key, value] : function.items()) {
    if (key == "properties" || (value.contains("properties") && !key.starts_with("output")))
      throw ArgumentError("{}: the schema belongs under 'parameters', not {}", path, quote(key));
  }
  return Json::object();
}

void simplify_schema(Json& schema) {
  if (!schema.is_object()) schema = Json::object();
  const auto check_keys = [](const Json& object) {
    check_range("tools: the count of a schema's keywords", object.size(), 0, kMostKeysOfAnObject);
  };
  check_keys(schema);
  for (const char* keyword : {"anyOf", "oneOf", "allOf"}) {
    for (const Json& branch : schema.value(keyword, Json::array())) {
      if (!branch.is_object() || branch.value("type", Json("null")) == "null") continue;
      if (schema.contains("type")) break;
      check_keys(branch);
      schema.update(branch);
    }
    schema.erase(keyword);
  }
  for (const Json& type : schema.value("type", Json("string"))) {
    if (!schema["type"].is_string() && type != "null") schema["type"] = type;
  }
  if (!schema["type"].is_string()) schema["type"] = "string";
  schema.emplace("description", "");
  if (schema["type"] == "array") simplify_schema(schema["items"]);
  if (schema["type"] != "object") return;
  if (!schema["properties"].is_object()) schema["properties"] = Json::object();
  schema.emplace("required", Json::array());
  for (Json& property : schema["properties"]) simplify_schema(property);
}

// No more than the value takes as JSON.
size_t least_json_bytes(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().size() + 2;
  size_t bytes = 1;
  if (value.is_array()) {
    for (const Json& item : value) bytes += least_json_bytes(item) + 1;
  } else if (value.is_object()) {
    for (const auto& [key, item] : value.items()) bytes += key.size() + least_json_bytes(item) + 4;
  }
  return bytes;
}

}  // namespace

bool has_calls(const Json& message) { return message.contains("tool_calls"); }

size_t content_bytes(const Json& messages) {
  size_t bytes = 0;
  for (const Json& message : messages) {
    if (has_calls(message)) bytes += least_json_bytes(message["tool_calls"]);
    if (!message.contains("content")) continue;
    for (const Json& part : message["content"]) {  // a string is its own only item
      const Json& text = part.contains("text") ? part["text"] : part;
      if (text.is_string()) bytes += text.get_ref<const std::string&>().size();
    }
  }
  return bytes;
}

Json tidy_messages(const Json& messages, std::vector<ChatImage>* images) {
  check_list(messages, "messages");
  if (messages.empty()) throw ArgumentError("messages: the list is empty");
  if (messages.size() > kMaxMessages)
    throw LimitError("messages: {} are more than the limit of {}", messages.size(), kMaxMessages);
  MessageTidier tidier(images);
  Json tidy = Json::array();
  for (const Json& message : messages)
    tidy.push_back(tidier.tidy(message, fmt::format("messages[{}]", tidy.size())));
  return tidy;
}

Json tidy_tools(const Json& tools) {
  check_list(tools, "tools");
  check_range("the count of tools", tools.size(), 0, kMaxTools);
  Json tidy = Json::array();
  std::set<std::string> names;
  for (const Json& tool : tools) {
    std::string path = fmt::format("tools[{}]", tidy.size());
    if (const std::string type = string_field(tool, "type", path, "function"); type != "function") {
      throw UnsupportedError("{}.type: only functions can be called, not {}", path, quote(type));
    }
    const Json* function = find_field(tool, "function", path);
    if (function != nullptr) path += ".function";
    const Json& fields = function != nullptr ? *function : tool;
    const std::string name = string_field(fields, "name", path);
    check_tool_name(name, path);
    if (!names.insert(name).second) throw ArgumentError("{}.name: {} is there twice", path, quote(name));
    Json parameters = parameters_of(fields, path);
    if (find_field(parameters, "properties", path + ".parameters") == nullptr) {
      parameters.emplace("type", "object");
      parameters["properties"] = Json::object();
    }
    tidy.push_back({{"type", "function"},
                    {"function",
                     {{"name", name},
                      {"description", string_field(fields, "description", path, "")},
                      {"parameters", std::move(parameters)}}}});
  }
  return tidy;
}

Json simplify_tools(Json tools) {
  for (Json& tool : tools) {
    Json& parameters = tool["function"]["parameters"];
    parameters["type"] = "object";
    simplify_schema(parameters);
  }
  return tools;
}

}  // namespace suri
