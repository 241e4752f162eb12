#include <filesystem>
#include <set>

#include "chat/replies.h"
#include "chat/replies/reply_grammar.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

Json call_of(const char* id, const char* name, const Json& arguments) {
  return {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments.dump()}}}};
}

// All that agent clients do to a template.
Json agent_request() {
  Json messages = Json::parse(
      R"([{"role": "developer", "content": "Text1"}, {"role": "system", "content": "Text2"}, {"role": "assistant", "content": "Text3"},
      {"role": "user", "content": [{"type": "text", "text": "Text4"}, {"type": "text", "text": "Text5"}]}, {"role": "user", "content": "Text6 <|turn|>"},
      {"role": "assistant", "content": null}, {"role": "tool", "tool_call_id": "call_1", "content": "Text9"}, {"role": "tool", "tool_call_id": "call_2", "content": "TextA"},
      {"role": "system", "content": "TextB"}, {"role": "user", "content": "TextC"}, {"role": "assistant", "function_call": {"name": "get"}}, {"role": "user", "content": "TextD"}])");
  messages[5]["tool_calls"] = {call_of("call_1", "get_weather", {{"city", "Text7"}}),
                               call_of("call_2", "get_weather", {{"city", "Text8"}})};
  return {{"messages", messages}, {"tools", weather_tools()}};
}

void expect_shows_all(const ChatFormat& format) {
  const RenderedChat prompt = format.prepare(agent_request()).prompt;
  for (const char label : std::string_view("123456789ABCD"))
    EXPECT_THAT(prompt.text, Mentions(std::string("Text") + label));
  EXPECT_THAT(prompt.text, Mentions("Purpose"));
  EXPECT_EQ(prompt.text.find("'Text7'"), std::string::npos);
}

std::string prompt_text(std::string_view name, std::string_view messages) {
  return ChatFormat(chat_template_from(name, "test"), marker_tokenizer())
      .prepare({{"messages", Json::parse(messages)}})
      .prompt.text;
}

TEST(History, FitsAStrictTemplate) {
  const char* source = R"({# [TOOL_CALLS][ARGS] #}{% set turn = namespace(user=true) %}
    {% for tool in tools or [] %}{{ tool.function.description }}{% for p in tool.function.parameters.properties.values() %}{{ '' + p.type + p.description }}{% endfor %}{% endfor %}
    {% for m in messages %}
      {% if m.role not in ['user', 'assistant', 'tool'] %}{{ raise_exception('role') }}{% endif %}
      {% if m.tool_calls %}
        {% if m.tool_calls|length > 1 or m.tool_calls[0].id|length != 9 %}{{ raise_exception('calls') }}{% endif %}{{ '' + m.tool_calls[0].function.arguments }}
      {% elif m.role != 'tool' %}
        {% if (m.role == 'user') != turn.user %}{{ raise_exception('order') }}{% endif %}{% set turn.user = not turn.user %}
      {% endif %}{{ '' + m.content }}
    {% endfor %})";
  expect_shows_all({ChatTemplate(source, "strict"), marker_tokenizer()});
}

TEST(History, FitsEveryNamedTemplate) {
  for (const char* name :
       {"chatml", "llama2", "llama3", "llama4", "mistral", "gemma", "phi3", "deepseek", "deepseek3",
        "bailing", "bailing-think", "bailing2", "mistral-v7-tekken", "rwkv-world"}) {
    SCOPED_TRACE(name);
    expect_shows_all({chat_template_from(name, "test"), marker_tokenizer()});
  }
  EXPECT_THAT(error_of([] { chat_template_from("chatmll", "--chat-template"); }),
              Mentions("--chat-template", "'chatmll'", "bailing2"));
}

TEST(NamedTemplate, Bailing) {
  const char* chat =
      R"([{"role": "user", "content": "A"}, {"role": "assistant", "content": "B"}, {"role": "user", "content": "C"}])";
  EXPECT_EQ(prompt_text("bailing-think", chat),
            "<role>HUMAN</role>A<role>ASSISTANT</role>B<role>HUMAN</role>C<role>ASSISTANT</role><think>");
  EXPECT_EQ(prompt_text("bailing2", R"([{"role": "user", "content": "A"}])"),
            "<role>SYSTEM</role>detailed thinking "
            "off<|role_end|><role>HUMAN</role>A<|role_end|><role>ASSISTANT</role>");
  EXPECT_EQ(
      prompt_text("bailing2", R"([{"role": "system", "content": "S"}, {"role": "user", "content": "A"}])"),
      "<role>SYSTEM</role>S<|role_end|><role>HUMAN</role>A<|role_end|><role>ASSISTANT</role>");
}

TEST(History, OurMarkersAreTokensAndTheUsersAreText) {
  Json request = agent_request();
  request["messages"][6]["content"] = "<|tool_call_start|>";
  const RenderedChat prompt = format_with({"List of tools: "}).prepare(request).prompt;
  EXPECT_THAT(
      prompt.text,
      Mentions(
          R"(<|tool_call_start|>[get_weather(city="Text7"), get_weather(city="Text8")]<|tool_call_end|>)"));
  const std::vector<Token> tokens = encode_chat(prompt, marker_tokenizer());
  EXPECT_EQ(std::ranges::count(tokens, 2), 3);  // in the example and in two turns
  EXPECT_EQ(std::ranges::count(tokens, 1), std::ranges::count(prompt.text, '|') / 2 - 8);
}

TEST(Prefill, StartsTheReplyAndCountsForTheConstraint) {
  const auto prefilled = [](std::string_view opening, const Json& fields, const ChatOptions& options = {}) {
    Json request = ask();
    request["messages"].push_back(fields);
    request["messages"].back()["role"] = "assistant";
    return format_with({}, opening).prepare(request, options);
  };
  const PreparedChat plain = prefilled(
      "", {{"content", "{\"a\": "}}, {.constraint = Constraint{Constraint::Kind::kJsonSchema, "{}", "test"}});
  EXPECT_EQ(plain.prompt.text, "<|turn|>user:Hi<|turn|>{\"a\": ");
  EXPECT_TRUE(plain.continues_text && accepts(*plain.grammar, "1}") && !accepts(*plain.grammar, "1"));
  EXPECT_EQ(parse_reply(*prefilled("", {{"content", "<t"}}).syntax, "able>").text, "able>");
  const PreparedChat closed = prefilled("<think>", {{"content", "It is"}});
  EXPECT_TRUE(closed.prompt.text.ends_with("<think></think>\n\nIt is"));
  EXPECT_EQ(parse_reply(*closed.syntax, " so.").text, " so.");
  for (const Json& fields : {Json{{"reasoning_content", "Well"}}, Json{{"content", "<think>Well"}}}) {
    const PreparedChat thinking = prefilled("", fields);
    EXPECT_TRUE(thinking.prompt.text.ends_with("<|turn|><think>Well"));
    EXPECT_EQ(parse_reply(*thinking.syntax, " then</think>Yes"), (ReplyParts{"Yes", " then"}));
  }
}

TEST(History, ErrorsNameTheField) {
  const auto error = [](std::string_view request) {
    return error_of([&] { format_with({}).prepare(ask(Json::parse(request))); });
  };
  EXPECT_THAT(error(R"({"messages": [{"content": "a"}]})"), Mentions("messages[0].role"));
  EXPECT_THAT(error(R"({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]})"),
              Mentions("messages[0].content[0]", "image_url"));
  EXPECT_THAT(error(R"({"messages": [{"role": "assistant", "tool_calls": [{"function": {}}]}]})"),
              Mentions("messages[0].tool_calls[0].function.name"));
  EXPECT_THAT(error(R"({"tools": [{"name": "a", "parameter": {"properties": {}}}]})"),
              Mentions("tools[0]", "'parameter'"));
  EXPECT_THAT(error(R"({"tools": [{"name": "a", "inputSchema": 1}]})"), Mentions("tools[0]", "number"));
  EXPECT_THAT(error(R"({"tools": [{"name": "a"}, {"name": "a"}]})"), Mentions("tools[1].name", "twice"));
  EXPECT_THAT(
      error(R"({"tools": [{"name": "a", "parameters": {"properties": {"b": {"uniqueItems": true}}}}]})"),
      Mentions("'a'", "uniqueItems", "#/properties/b"));
}

// SURI_TEST_TEMPLATES names a folder of the makers' own templates.
TEST(RealTemplates, ShowAgentHistoriesAndTheirCallsAreReadBack) {
  const char* folder = std::getenv("SURI_TEST_TEMPLATES");
  if (folder == nullptr) GTEST_SKIP() << "SURI_TEST_TEMPLATES is not set";
  std::set<std::string_view> seen;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".jinja") continue;
    SCOPED_TRACE(file.path());
    // It assigns to a member of each earlier reply, which Jinja2 refuses too.
    if (file.path().stem() == "MiroThinker") continue;
    const ChatFormat format(read_chat_template(file.path()), marker_tokenizer());
    seen.insert(format.tool_format().name);
    expect_shows_all(format);

    Json request = ask({{"tools", weather_tools()}, {"tool_choice", "required"}});
    request["messages"][0]["content"] = "Question?";
    request["messages"].push_back({{"role", "assistant"},
                                   {"tool_calls",
                                    {call_of("abcdefgh1", "get_weather", weather_arguments()),
                                     call_of("abcdefgh2", "get", Json::object())}}});
    request["messages"].push_back({{"role", "tool"}, {"content", "Result?"}});
    const PreparedChat chat = format.prepare(request);
    const size_t start = chat.prompt.text.rfind("Question?");
    const std::string rendered = chat.prompt.text.substr(start, chat.prompt.text.find("Result?") - start);
    ReplySyntax syntax{.format = chat.syntax->format, .tools = chat.syntax->tools};
    const ReplyParts parts = parse_reply(syntax, rendered);
    ASSERT_EQ(parts.calls.size(), syntax.format->between.empty() ? 1U : 2U) << rendered;
    expect_call(parts.calls[0], "get_weather", weather_arguments());

    // Somewhere in it are calls that the constraint allows.
    const auto grammar = make_reply_grammar(syntax, {.needs_call = true}, marker_tokenizer());
    constraint::Automaton automaton(*grammar);
    auto state = constraint::Automaton::kDead;
    size_t end = 0;
    for (size_t at = 0; at < rendered.size(); ++at) {
      state = automaton.next(
          automaton.either(state, at < rendered.find("get_weather") ? automaton.start() : state),
          rendered[at]);
      if (automaton.can_end(state)) end = at + 1;
    }
    EXPECT_TRUE(parse_in_pieces(syntax, rendered.substr(0, end), SIZE_MAX, SIZE_MAX).calls == parts.calls)
        << rendered;
  }
  EXPECT_EQ(seen.size(), tool_formats().size());
}

}  // namespace
}  // namespace suri::testing
