#include "chat/replies.h"
#include "constraint/schema/schema.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

const ToolFormat& format_named(std::string_view name) {
  return *std::ranges::find(tool_formats(), name, &ToolFormat::name);
}

PreparedChat chat_with_tools(std::string_view format, Json fields = Json::object()) {
  fields["tools"] = weather_tools();
  return format_with(format_named(format).signs).prepare(ask(fields));
}

// As the makers' templates or documentation have them.
constexpr std::pair<std::string_view, std::string_view> kSampleCalls[] = {
    {"hermes",
     "<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"7\", \"exact\": "
     "true}}\n</tool_call>\n<tool_call>\n{\"name\": \"get\", \"arguments\": {}}\n</tool_call>"},
    {"qwen-xml",
     "<tool_call>\n<function=get_weather>\n<parameter=city>\n7\n</parameter>\n<parameter=exact>\nTrue\n</"
     "parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=get>\n</function>\n</tool_call>"},
    {"glm",
     "<tool_call>get_weather\n<arg_key>city</arg_key>\n<arg_value>7</arg_value><arg_key>exact</"
     "arg_key><arg_value>true</arg_value>\n</tool_call><tool_call>get</tool_call>"},
    {"llama3", R"({"name": "get_weather", "parameters": {"city": "7", "exact": true}})"},
    {"mistral",
     R"([TOOL_CALLS]get_weather[CALL_ID]abcDEF123[ARGS]{"city": "7", "exact": true}[TOOL_CALLS]get[ARGS]{})"},
    {"mistral-json",
     R"([TOOL_CALLS][{"name": "get_weather", "arguments": {"city": "7", "exact": true}, "id": "abcDEF123"}, {"name": "get", "arguments": {}}])"},
    {"deepseek-r1",
     "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n```json\n{\"city\": "
     "\"7\", \"exact\": true}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>"},
    {"deepseek-v3.1",
     R"(<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{"city": "7", "exact": true}<｜tool▁call▁end｜><｜tool▁calls▁end｜>)"},
    {"deepseek-v4",
     "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"get_weather\">\n<｜DSML｜parameter name=\"city\" "
     "string=\"true\">7</｜DSML｜parameter>\n<｜DSML｜parameter name=\"exact\" "
     "string=\"false\">true</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>"},
    {"gemma4",
     R"(<|tool_call>call:get_weather{city:<|"|>7<|"|>,exact:true}<tool_call|><|tool_call>call:get{}<tool_call|>)"},
    {"granite3",
     R"(<|tool_call|>[{"name": "get_weather", "arguments": {"city": "7", "exact": true}}, {"name": "get", "arguments": {}}])"},
    {"lfm2", R"(<|tool_call_start|>[get_weather(city="7", exact=True), get()]<|tool_call_end|>)"},
    {"generic", R"({"tool_call": {"name": "get_weather", "arguments": {"city": "7", "exact": true}}})"}};

TEST(ToolCalls, AreAllowedAndReadInEachFormat) {
  for (const auto& [format, calls] : kSampleCalls) {
    SCOPED_TRACE(format);
    const PreparedChat chat = chat_with_tools(format);
    ASSERT_EQ(chat.syntax->format->name, format);
    const std::string reply = "<think>\nHm.\n</think>\n\nI will <look> {\"name\": 1}.\n" + std::string(calls);
    EXPECT_TRUE(accepts(*chat.grammar, reply));
    const ReplyParts parts = parse_reply(*chat.syntax, reply);
    EXPECT_EQ(parts.reasoning, "Hm.");
    EXPECT_EQ(parts.text, "I will <look> {\"name\": 1}.");
    ASSERT_EQ(parts.calls.size(), calls.find("get", calls.find("get") + 1) == calls.npos ? 1U : 2U);
    expect_call(parts.calls[0], "get_weather", {{"city", "7"}, {"exact", true}});
    if (parts.calls.size() == 1) continue;
    expect_call(parts.calls[1], "get", Json::object());
    EXPECT_NE(parts.calls[0].id, parts.calls[1].id);
  }
}

TEST(ToolCalls, ThatAreCutOffAreTextOrBroken) {
  for (const auto& [format, calls] : kSampleCalls) {
    const PreparedChat chat = chat_with_tools(format);
    for (size_t length = 0; length < calls.size(); ++length) {
      ReplyParser parser(*chat.syntax, 1);
      ReplyParts parts;
      parser.push(calls.substr(0, length), parts);
      parser.finish(parts);
      if (parts.calls.empty()) {
        EXPECT_EQ(parts.text, calls.substr(0, length));
      } else {
        EXPECT_EQ(parser.has_broken_call(), !Json::accept(parts.calls.back().arguments))
            << calls.substr(0, length);
      }
    }
  }
}

TEST(ToolCalls, ThatAreMalformedAreText) {
  const PreparedChat chat = chat_with_tools("hermes");
  const std::string unknown = R"(<tool_call>{"name": "other", "arguments": {}}</tool_call> )";
  EXPECT_EQ(parse_reply(*chat.syntax, unknown).text, unknown);
  EXPECT_FALSE(accepts(*chat.grammar, unknown));
  EXPECT_EQ(parse_reply(*chat.syntax, R"(<tool_call>{"name": "get", "arguments": {"a": oops}})").text,
            "oops}}");
}

TEST(ToolCalls, ThatTheGrammarAllowsAreReadAsValidArguments) {
  const TokenIndex index(marker_tokenizer());
  for (const ToolFormat& format : tool_formats()) {
    const PreparedChat chat =
        format_with(format.name == "gpt-oss" ? std::vector<std::string_view>{"<|channel|>analysis<|call|>"}
                                             : format.signs)
            .prepare(ask({{"tools", weather_tools()}, {"tool_choice", {{"name", "get_weather"}}}}));
    Grammar json;
    json.root = Schema(*chat.syntax->tools[0].parameters, "test").add_json(json);
    int read = 0;
    for (uint32_t seed = 0; seed < 12; ++seed) {
      const std::optional<std::string> reply = random_reply(*chat.grammar, index, seed);
      if (!reply) continue;
      const ReplyParts parts = parse_in_pieces(*chat.syntax, *reply, 1, 3);
      ASSERT_EQ(parts.calls.size(), 1U) << *reply;
      EXPECT_EQ(parts.text, "");
      EXPECT_TRUE(accepts(json, parts.calls[0].arguments)) << *reply << "\n" << parts.calls[0].arguments;
      ++read;
    }
    EXPECT_GE(read, 2) << format.name;
  }
}

TEST(ToolCalls, NeverHoldTheTagThatEndsAnArgument) {
  const PreparedChat chat = chat_with_tools("glm");
  const auto call = [](const std::string& item) {
    return R"(<tool_call>get_weather<arg_key>city</arg_key><arg_value>7</arg_value><arg_key>options</arg_key><arg_value>{"list": [")" +
           item + R"("]}</arg_value></tool_call>)";
  };
  EXPECT_TRUE(accepts(*chat.grammar, call("</arg>")));
  EXPECT_FALSE(accepts(*chat.grammar, call("</arg_value>")));
}

TEST(ToolCalls, OfLfm2MayBeFollowedByText) {
  const PreparedChat chat = chat_with_tools("lfm2");
  const std::string reply = "<|tool_call_start|>[get()]<|tool_call_end|>Checking.";
  EXPECT_TRUE(accepts(*chat.grammar, reply));
  EXPECT_EQ(parse_reply(*chat.syntax, reply).text, "Checking.");
}

TEST(ToolChoice, DecidesWhatIsAllowed) {
  const std::string get = R"(<tool_call>{"name": "get", "arguments": {}}</tool_call>)";
  const std::string weather = R"(<tool_call>{"name": "get_weather", "arguments": {"city": ""}}</tool_call>)";
  const auto allows = [](const Json& fields, const std::string& reply) {
    return accepts(*chat_with_tools("hermes", fields).grammar, reply);
  };
  EXPECT_TRUE(allows({{"tool_choice", "auto"}}, "Hello"));
  EXPECT_FALSE(allows({{"tool_choice", "required"}}, "Hello"));
  EXPECT_TRUE(allows(Json::object(), get + weather));
  EXPECT_FALSE(allows({{"tool_choice", "required"}}, get + weather));
  EXPECT_TRUE(allows({{"tool_choice", "required"}, {"parallel_tool_calls", true}}, get + weather));
  EXPECT_FALSE(allows({{"parallel_tool_calls", false}}, get + weather));
  const Json named = {{"tool_choice", {{"type", "function"}, {"function", {{"name", "get"}}}}}};
  EXPECT_TRUE(allows(named, get));
  EXPECT_FALSE(allows(named, weather));
  EXPECT_FALSE(
      allows(Json::object(), R"(<tool_call>{"name": "get", "arguments": {"undeclared": 1}}</tool_call>)"));
  const PreparedChat none = chat_with_tools("hermes", {{"tool_choice", "none"}});
  EXPECT_TRUE(accepts(*none.grammar, "Hello") && !accepts(*none.grammar, get));
  EXPECT_THAT(error_of([] {
                chat_with_tools("hermes", {{"tool_choice", {{"name", "nope"}}}});
              }),
              Mentions("tool_choice", "'nope'"));
}

TEST(Reasoning, ComesBeforeTheConstraint) {
  const ChatOptions digits{.constraint = Constraint{Constraint::Kind::kRegex, "[0-9]+", "test"}};
  const PreparedChat opened = format_with({}, "<think>\n").prepare(ask(), digits);
  EXPECT_TRUE(accepts(*opened.grammar, "So 1.\n</think>\n\n12"));
  EXPECT_FALSE(accepts(*opened.grammar, "12"));
  EXPECT_EQ(parse_reply(*opened.syntax, "So 1.\n</think>\n\n12"), (ReplyParts{"12", "So 1."}));
  const PreparedChat optional = format_with({"<think>"}).prepare(ask(), digits);
  EXPECT_TRUE(accepts(*optional.grammar, "12") && accepts(*optional.grammar, "<think>a</think>12"));
  EXPECT_FALSE(
      accepts(*format_with({}, "<think></think>").prepare(ask(), digits).grammar, "<think>a</think>12"));
}

TEST(Reasoning, LeavesAConstraintItsBlanks) {
  const PreparedChat chat =
      format_with({}, "<think>")
          .prepare(ask(), {.constraint = Constraint{Constraint::Kind::kRegex, "\\n +a", "test"}});
  const std::string reply = "Hm.</think>\n\n\n  a";
  EXPECT_TRUE(accepts(*chat.grammar, reply));
  EXPECT_FALSE(accepts(*chat.grammar, "Hm.</think>\n  a"));
  EXPECT_EQ(parse_reply(*chat.syntax, reply).text, "\n  a");
}

TEST(Reasoning, OnceOpenedIsNoAnswer) {
  const PreparedChat chat =
      format_with({"<think>"})
          .prepare(ask(), {.constraint = Constraint{Constraint::Kind::kRegex, ".+", "test"}});
  const TokenIndex index(marker_tokenizer());
  Matcher matcher(*chat.grammar, index);
  for (const Token token : marker_tokenizer().encode("\t<think>x")) matcher.accept(token);
  EXPECT_FALSE(matcher.is_complete());
  for (const Token token : marker_tokenizer().encode("</think>\n\ny")) matcher.accept(token);
  EXPECT_TRUE(matcher.is_complete());
}

TEST(Reasoning, IsClosedIfTurnedOff) {
  EXPECT_TRUE(format_with({}, "<think>")
                  .prepare(ask({{"chat_template_kwargs", {{"enable_thinking", false}}}}))
                  .prompt.text.ends_with("<think></think>\n\n"));
}

TEST(Reasoning, StaysInTheTextIfAsked) {
  const std::string reply = "<think>\nHm.\n</think>\n\nYes. ";
  EXPECT_EQ(parse_reply(*format_with({}).prepare(ask(), {.splits_reasoning = false}).syntax, reply).text,
            reply);
  EXPECT_EQ(parse_reply(*format_with({}).prepare(ask()).syntax, " No <think> here\n").text,
            " No <think> here\n");
}

TEST(Reasoning, InChannels) {
  const PreparedChat chat = format_with({"<|channel|>analysis<|call|>"}, "<|start|>assistant")
                                .prepare(ask({{"tools", weather_tools()}}));
  const std::string thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant";
  EXPECT_EQ(parse_reply(*chat.syntax, thought + "<|channel|>final<|message|>Yes."),
            (ReplyParts{"Yes.", "Hm."}));
  for (const std::string& reply :
       {thought + "<|channel|>commentary to=functions.get <|constrain|>json<|message|>{}",
        std::string(" to=functions.get<|channel|>commentary json<|message|>{}")}) {
    EXPECT_TRUE(accepts(*chat.grammar, reply));
    const ReplyParts parts = parse_reply(*chat.syntax, reply);
    ASSERT_EQ(parts.calls.size(), 1U);
    EXPECT_EQ(parts.text, "");
  }
}

}  // namespace
}  // namespace suri::testing
