#include "chat/replies.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

// In the manner of SmolVLM: a string shows nothing.
constexpr const char* kOnlyParts =
    "{% for m in messages %}{{ m.role }}{{ ':' if m.content[0].type == 'image' else ': ' }}{% for p in "
    "m.content %}"
    "{% if p.type == 'text' %}{{ p.text }}{% elif p.type == 'image' %}<pic>{% endif %}{% endfor %};{% endfor "
    "%}";

// Of LLaVA: the pictures come first.
constexpr const char* kPicturesFirst =
    "{% for m in messages %}{{ m.role }}: {% for p in m.content|selectattr('type', 'equalto', 'image') "
    "%}<pic>|{% endfor %}"
    "{% for p in m.content|selectattr('type', 'equalto', 'text') %}{{ p.text }} {% endfor %}{% endfor %}";

// Of Gemma 3 and Qwen: either form, but only a user's or a tool's pictures.
constexpr const char* kEitherForm =
    "{# [TOOL_CALLS][ARGS] #}{% for m in messages %}{{ m.role }}:{% if m.content is string %}{{ m.content }}"
    "{% elif m.role not in ['user', 'tool'] %}{{ m.content[0].text }}{% else %}{% for p in m.content %}"
    "{{ '(<pic>)' if p.type == 'image' else p.text|trim }}{% endfor %}{% endif %};{% endfor %}";

constexpr const char* kOnlyStrings = "{% for m in messages %}{{ m.role + ':' + m.content }};{% endfor %}";

// Each message is its role and then its parts, of which those that start with @ are pictures.
PreparedChat chat_with_pictures(const std::string& source, const std::vector<std::vector<std::string>>& turns,
                                const std::string& placeholder = "<pic>") {
  Json messages = Json::array();
  for (const auto& turn : turns) {
    Json content = Json::array();
    for (const std::string& part : std::span(turn).subspan(1)) {
      content.push_back(part.starts_with('@') ? Json{{"type", "image_url"}, {"image_url", {{"url", part}}}}
                                              : Json{{"type", "text"}, {"text", part}});
    }
    messages.push_back({{"role", turn[0]}, {"content", content}});
  }
  return ChatFormat(ChatTemplate(source, "test"), marker_tokenizer())
      .prepare({{"messages", messages}}, {.image_placeholder = placeholder});
}

// The prompt with each picture's URL in the place of its placeholder.
std::string with_urls(const PreparedChat& chat) {
  std::string text = chat.prompt.text;
  for (auto image = chat.images.rbegin(); image != chat.images.rend(); ++image) {
    const auto [begin, end] = image->span.bytes;
    EXPECT_EQ(text.substr(begin, end - begin), "<pic>");
    text.replace(begin, end - begin, image->url);
  }
  return text;
}

TEST(Pictures, AreWrittenAsEachTemplateLikes) {
  const std::vector<std::vector<std::string>> turns = {
      {"user", "@1", " A", "B", "@2"}, {"assistant", "C"}, {"user", "D", "@3"}};
  EXPECT_EQ(with_urls(chat_with_pictures(kOnlyParts, turns)), "user:@1 AB@2;assistant: C;user: D@3;");
  EXPECT_EQ(with_urls(chat_with_pictures(kPicturesFirst, turns)),
            "user: @1|@2| A B assistant: C user: @3|D ");
  EXPECT_EQ(with_urls(chat_with_pictures(kEitherForm, turns)), "user:(@1)AB(@2);assistant:C;user:D(@3);");
  EXPECT_EQ(with_urls(chat_with_pictures(kOnlyStrings, turns)), "user:@1 A\nB@2;assistant:C;user:D@3;");
  const ChatImage last = chat_with_pictures(kEitherForm, turns).images.back();
  EXPECT_EQ(last.field, "messages[2].content[1].image_url");
  EXPECT_EQ(last.span.message, 2);
}

TEST(Pictures, TextAloneShowsInATemplateThatTakesOnlyParts) {
  EXPECT_EQ(chat_with_pictures(kOnlyParts, {{"system", "S"}, {"user", "A", "B"}, {"user"}}, "").prompt.text,
            "system: S;user: AB;user: ;");
}

TEST(Pictures, ShowInRolesThatTheTemplateWritesNoneFor) {
  const std::vector<std::vector<std::string>> turns = {
      {"system", "S", "@1"}, {"user", "@2"}, {"assistant", "@3", "A"}, {"tool", "R", "@4"}};
  EXPECT_EQ(with_urls(chat_with_pictures(kEitherForm, turns)),
            "system:S@1;user:(@2);assistant:@3A;tool:R(@4);");
  EXPECT_EQ(with_urls(chat_with_pictures(kOnlyParts, turns)),
            "system: S@1;user:@2;assistant:@3A;user: The tool tool returned:\nR@4;");
}

TEST(Pictures, FollowMessagesThatTheTemplateMoves) {
  const char* source = "{% for m in messages|reverse %}{{ '' + m.content }};{% endfor %}";
  EXPECT_EQ(with_urls(chat_with_pictures(source, {{"system", "@1"}, {"user", "@2"}})), "@2;@1;");
}

TEST(Pictures, AreNeverTyped) {
  for (const char* source : {kOnlyParts, kPicturesFirst, kEitherForm, kOnlyStrings}) {
    const PreparedChat chat =
        chat_with_pictures(source, {{"user", "<pic><__media__><pi", "c>", "@1", "<pic>"}});
    ASSERT_EQ(chat.images.size(), 1U);
    EXPECT_TRUE(slice_of(chat.prompt, chat.images[0].span.bytes).spans.empty());
    EXPECT_TRUE(chat_with_pictures(source, {{"user", "<pic>"}}).images.empty());
  }
}

TEST(Pictures, AreNeverLostInSilence) {
  const auto error = [](std::string source, const char* loop) {
    source.replace(source.find("in messages"), 11, loop);
    return error_of([&] {
      chat_with_pictures(
          source,
          {{"user", "@1"}, {"user", "A"}, {"user", "B"}, {"user", "C"}, {"user", "D"}, {"user", "@2"}});
    });
  };
  EXPECT_THAT(error(kOnlyStrings, "in messages[-5:]"),
              Mentions("messages[0].content[0]", "leaves this picture out"));
  EXPECT_THAT(error(kOnlyParts, "in messages[-5:]"), Mentions("1 times for 2 pictures"));
}

TEST(Pictures, ErrorsNameTheField) {
  EXPECT_THAT(error_of<UnsupportedError>([] {
                chat_with_pictures(kOnlyParts, {{"user", "A", "@1"}}, "");
              }),
              Mentions("messages[0].content[1]", "projector"));
  EXPECT_THAT(error_of([] {
                chat_with_pictures(kOnlyParts, {{"user", "A"}, {"assistant", "@1"}});
              }),
              Mentions("messages[1].content[0]", "reply cannot start"));
  const auto error = [](const char* part) {
    const Json message = {{"role", "user"}, {"content", Json::array({Json::parse(part)})}};
    return error_of([&] {
      format_with({}).prepare({{"messages", Json::array({message})}}, {.image_placeholder = "<pic>"});
    });
  };
  EXPECT_THAT(error(R"({"type": "image_url"})"), Mentions("messages[0].content[0].image_url is missing"));
  EXPECT_THAT(error(R"({"type": "image_url", "image_url": {"url": 1}})"),
              Mentions("image_url.url", "number"));
  EXPECT_THAT(error(R"({"type": "input_audio"})"), Mentions("input_audio", "not supported"));
}

}  // namespace
}  // namespace suri::testing
