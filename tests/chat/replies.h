#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "chat/chat_format.h"
#include "chat/replies/reply_parser.h"
#include "chat/replies/tool_formats.h"
#include "support/vocabulary.h"

namespace suri::testing {

inline const Tokenizer& marker_tokenizer() {
  static const Tokenizer tokenizer =
      tokenizer_with({"<|turn|>", "<|tool_call_start|>", "<|\"|>"},
                     {"\n</parameter>", "</arg_value>", "</｜DSML｜parameter>"});
  return tokenizer;
}

inline Json weather_tools() {
  return Json::parse(
      R"([{"type": "function", "function": {"name": "get_weather", "description": "Purpose", "parameters": {"type": "object", "required": ["city"], "properties": {
      "city": {"type": "string"}, "code": {"type": "string", "pattern": "^[0-9]+$"}, "days": {"type": ["integer", "null"], "minimum": 1}, "exact": {"type": "boolean"},
      "near": {"anyOf": [{"type": "string"}, {"type": "integer", "minimum": 5}]}, "options": {"type": "object", "properties": {"list": {"type": "array"}}}}}}},
      {"type": "function", "function": {"name": "get"}}])");
}

inline Json weather_arguments() {
  return Json::parse(
      R"({"city": " São \"P\" <b>\\\n</x> ", "code": "12", "days": 3, "exact": true, "near": "4", "options": {"list": [-1.5, null, "}", {"k": []}]}})");
}

inline ReplyParts parse_in_pieces(const ReplySyntax& syntax, std::string_view reply, size_t first,
                                  size_t others) {
  ReplyParser parser(syntax, 1);
  ReplyParts whole;
  for (size_t size = first; !reply.empty(); size = others) {
    ReplyParts piece;
    parser.push(reply.substr(0, size), piece);
    reply.remove_prefix(std::min(size, reply.size()));
    whole.take(piece);
  }
  parser.finish(whole);
  return whole;
}

// Also checks that no split makes a difference.
inline ReplyParts parse_reply(const ReplySyntax& syntax, std::string_view reply) {
  ReplyParts whole = parse_in_pieces(syntax, reply, SIZE_MAX, SIZE_MAX);
  EXPECT_TRUE(parse_in_pieces(syntax, reply, 1, 1) == whole) << reply;
  for (size_t split = 0; split < reply.size(); ++split) {
    if (parse_in_pieces(syntax, reply, split, SIZE_MAX) != whole)
      ADD_FAILURE() << "split after " << reply.substr(0, split);
  }
  return whole;
}

// In any order of properties.
inline void expect_call(const ToolCall& call, std::string_view name, const Json& arguments) {
  EXPECT_EQ(call.name, name);
  EXPECT_EQ(nlohmann::json::parse(call.arguments, nullptr, false), nlohmann::json(arguments))
      << call.arguments;
}

// A template whose source has the signs of a format, and that shows nothing but the messages' texts.
inline ChatFormat format_with(const std::vector<std::string_view>& signs, std::string_view opening = "") {
  std::string source = "{# ";
  for (const std::string_view sign : signs) source += sign;
  source += " #}{% for m in messages %}<|turn|>{{ m.role }}:{{ m.content }}{% endfor %}<|turn|>";
  return {ChatTemplate(source.append(opening), "test"), marker_tokenizer()};
}

inline Json ask(Json fields = Json::object()) {
  fields.emplace("messages", Json::parse(R"([{"role": "user", "content": "Hi"}])"));
  return fields;
}

}  // namespace suri::testing
