// Templates, and the parsers of replies.

#include <map>

#include "base/text_file.h"
#include "base/utf8.h"
#include "chat/jinja/template.h"
#include "chat/replies.h"
#include "chat/variables.h"
#include "fuzz/target.h"
#include "support/files.h"

namespace suri::fuzz {
namespace {

using testing::marker_tokenizer;

const Json& jinja_cases() {
  static const Json kCases = read_json_file(testing::fixture("chat/jinja_cases.json"));
  return kCases;
}

const Json& chat_with_calls() {
  static const Json kChat = {{"tools", testing::weather_tools()}, {"messages", Json::parse(R"([
      {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rain in <|turn|>Köln?"},
      {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": [{"id": "abcdefghi",
       "type": "function", "function": {"name": "get_weather", "arguments": {"city": "Köln"}}}]},
      {"role": "tool", "tool_call_id": "abcdefghi", "content": "Yes"}])")}};
  return kChat;
}

Inputs jinja_seeds() {
  Inputs seeds;
  for (const Json& sample : jinja_cases()["cases"])
    seeds.push_back(labelled("", sample[0].get<std::string>()));
  for (const char* name : {"chatml", "llama2", "llama3", "mistral"})
    seeds.push_back(labelled("chat", chat_template_from(name, "seed").source()));
  for (const std::string& file : fixtures_ending("vision", ".jinja"))
    seeds.push_back(labelled("chat", read_file(testing::fixture(file))));
  return seeds;
}

void run_jinja(const Sample& sample) {
  const bool is_chat = sample.label == "chat";
  // A small allowance first, since using up the usual one takes long.
  const jinja::Template parsed(sample.body, "fuzz.jinja");
  const TemplateVariables input = import_variables(is_chat ? chat_with_calls() : jinja_cases()["variables"]);
  const jinja::Text text = parsed.render(input.table, {.steps = 200'000, .memory_bytes = 8 << 20});
  require(find_invalid_utf8(text.view()) == std::string::npos, "a rendered text is not UTF-8");
  if (!is_chat) return;
  const ChatFormat format(ChatTemplate(sample.body, "fuzz.jinja"), marker_tokenizer());
  encode_chat(format.prepare(chat_with_calls()).prompt, marker_tokenizer());
}

// The label is a format's name, and the sign of a way to reason.
const std::map<std::string, PreparedChat>& chats_by_label() {
  static const auto kChats = [] {
    std::map<std::string, PreparedChat> chats;
    const auto add = [&](const ToolFormat& format, std::string_view reasoning) {
      std::vector<std::string_view> signs = format.signs;
      signs.push_back(reasoning);
      chats[fmt::format("{} {}", format.name, reasoning)] = testing::format_with(signs).prepare(
          testing::ask({{"tools", testing::weather_tools()}, {"tool_choice", "required"}}));
    };
    for (const ToolFormat& format : tool_formats()) add(format, "<think>");
    for (const char* sign : {"", "<|channel|>analysis", "<|channel>thought", "[THINK]"})
      add(tool_formats().back(), sign);
    return chats;
  }();
  return kChats;
}

Inputs reply_seeds() {
  const TokenIndex index(marker_tokenizer());
  Inputs seeds;
  for (const auto& [label, chat] : chats_by_label()) {
    const ReasoningStyle* style = chat.syntax->reasoning;
    if (style != nullptr)
      seeds.push_back(labelled(label, fmt::format("{}\nHm.{}\nNo.", style->open, style->close)));
    for (uint32_t seed = 0; seed < 3; ++seed) {
      if (const auto reply = testing::random_reply(*chat.grammar, index, seed))
        seeds.push_back(labelled(label, *reply));
    }
  }
  return seeds;
}

void run_reply(const Sample& sample) {
  const auto chat = chats_by_label().find(sample.label);
  // The detokenizer gives a parser nothing but UTF-8.
  if (chat == chats_by_label().end() || find_invalid_utf8(sample.body) != std::string::npos) return;
  const ReplySyntax& syntax = *chat->second.syntax;
  ReplyParser parser(syntax, 1);
  ReplyParts whole;
  parser.push(sample.body, whole);
  parser.finish(whole);
  require(testing::parse_in_pieces(syntax, sample.body, 1, 1) == whole, "a reply depends on how it is cut");
  for (const std::string& text : {whole.text, whole.reasoning})
    require(find_invalid_utf8(text) == text.npos, "a reply's text is not UTF-8");
  for (const ToolCall& call : whole.calls)
    require(parser.has_broken_call() || Json::accept(call.arguments), "a call's arguments are not JSON");
}

}  // namespace

const Target kJinjaTarget = {"jinja", jinja_seeds, run_jinja};
const Target kReplyTarget = {"reply", reply_seeds, run_reply};

}  // namespace suri::fuzz
