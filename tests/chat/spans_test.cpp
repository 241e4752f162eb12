#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <vector>

#include "chat/render.h"

namespace suri::testing {
namespace {

// The text, with each span as «message:bytes».
std::string show_spans(const RenderedChat& chat) {
  std::string shown;
  size_t done = 0;
  for (const auto& [bytes, message] : chat.spans) {
    shown += chat.text.substr(done, bytes.begin - done) + "«" + std::to_string(message) + ":" +
             chat.text.substr(bytes.begin, bytes.end - bytes.begin) + "»";
    done = bytes.end;
  }
  return shown + chat.text.substr(done);
}

std::string traced(const std::string& source) {
  return show_spans(render_json("{% set a, b = messages[0].content, messages[1].content %}" + source, R"({
      "messages": [{"role": "user", "content": " aß\n"}, {"role": "x|><|y", "content": "c,d", "more": {"role": ["e", 1]}}],
      "tools": [{"name": "f"}], "documents": ["g"], "bos_token": "<s>"})"));
}

TEST(MessageSpans, MarkWhatUsersWrote) {
  EXPECT_EQ(traced("{{ bos_token }}<|{{ messages[0].role }}|>{{ b }}"), "<s><|user|>«1:c,d»");
  EXPECT_EQ(traced("<|{{ messages[1].role }}|>"), "<|«1:x|><|y»|>");
  EXPECT_EQ(traced("{{ messages[1].more }}"), "{'«1:role»': ['«1:e»', 1]}");
  EXPECT_EQ(traced("{{ tools | tojson }}{{ documents[0] }}"), R"([{"«-1:name»": "«-1:f»"}]«-1:g»)");
}

TEST(MessageSpans, SurviveEveryOperation) {
  const std::pair<const char*, const char*> cases[] = {
      {"'<' + a + b ~ b ~ '>'", "<«0: aß\n»«1:c,dc,d»>"},
      {"('<' + b + '>')[2:]", "«1:,d»>"},
      {"('<' + b)[::-2] ~ b[0] ~ '.' ~ b | last", "«1:dcc».«1:d»"},
      {"(a | trim) ~ '.' ~ a.lstrip()", "«0:aß».«0:aß\n»"},
      {"('<' + b).split(',') | join('-')", "<«1:c»-«1:d»"},
      {"'-'.join(b.partition(',')) ~ b.join('<>')", "«1:c»-«1:,»-«1:d»<«1:c,d»>"},
      {"b | replace(',', '<x>')", "«1:c»<x>«1:d»"},
      {"'[@]'.replace('@', b)", "[«1:c,d»]"},
      {"('x' + a) | upper", "X«0: ASS\n»"},
      {"('x ' + b) | title", "X «1:C,d»"},
      {"'%s|%4s' % (b, b)", "«1:c,d»| «1:c,d»"},
      {"'{}|{:.1}'.format(b, b) ~ (b + '{}').format('!')", "«1:c,d»|«1:cc,d»!"},
      {"[a] | tojson(ensure_ascii=true)", R"(["«0: a\u00df\n»"])"},
      {"[a] | string", R"(['«0: aß\n»'])"},
      {"(a + b) | indent(1)", "«0: aß»\n «1:c,d»"},
      {"'<' | safe + b | center(5)", "< «1:c,d» "},
      {"b * 2 ~ b | list | sort | join('.')", "«1:c,dc,d,».«1:c».«1:d»"},
      {"{b: 1} | first", "«1:c,d»"},
      {"strftime_now('%%' + b)", "%«1:c,d»"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_EQ(traced(std::string("{{ ") + expression + " }}"), expected) << expression;
  }
}

TEST(MessageSpans, SurviveMacrosAndBlocks) {
  EXPECT_EQ(
      traced("{% macro m(x) %}<{{ x }}{{ caller() }}>{% endmacro %}{% call m(b) %}-{{ b }}{% endcall %}"),
      "<«1:c,d»-«1:c,d»>");
  EXPECT_EQ(traced("{% set t %}x{{ b }}{% endset %}{% filter upper %}{{ t }}y{% endfilter %}"), "X«1:C,D»Y");
  EXPECT_EQ(
      traced(
          "{% set t = b + b + b %}{% set u = t + b %}{% set v = t + '!' %}{{ t }}.{{ u | length }}{{ v }}"),
      "«1:c,dc,dc,d».12«1:c,dc,dc,d»!");
}

// Message 0 holds only 'a', message 1 only 'é' and the template only '-', so the text shows its own origins.
TEST(MessageSpans, FollowAnyChainOfOperations) {
  const std::vector<std::string> steps = {"x + a",
                                          "b ~ x",
                                          "x + '-'",
                                          "x + x",
                                          "x[1:]",
                                          "x[:-2]",
                                          "x[::-1]",
                                          "x.strip('a')",
                                          "x.split('-') | join(b)",
                                          "x.replace('aa', '-')",
                                          "'%s-%s' % (x, a)",
                                          "x | upper | lower",
                                          "x | list | sort | join"};
  EXPECT_TRUE(rc::check([&] {
    std::string source = "{% set a, b = messages %}{% set x = '' %}";
    for (int i = 0; i < 12; ++i) source += "{% set x = " + *rc::gen::elementOf(steps) + " %}";
    const RenderedChat chat = render_json(source + "{{ x }}", R"({"messages": ["aaa", "éé"]})");
    std::string claimed(chat.text.size(), '-');
    size_t done = 0;
    for (const MessageSpan& span : chat.spans) {
      RC_ASSERT(done <= span.bytes.begin && span.bytes.begin < span.bytes.end);
      for (done = span.bytes.begin; done < span.bytes.end; ++done) {
        claimed.at(done) = span.message == 0 ? 'a' : "é"[(done - span.bytes.begin) % 2];
      }
    }
    RC_ASSERT(claimed == chat.text);
  }));
}

TEST(MessageSpans, BytesThatAreNotUtf8PassThrough) {
  const Json variables = {{"messages", Json::array({"\x80 a\xE9\xF0\x9F"})}};
  const ChatTemplate chat("{{ messages[0] | trim | upper | list | join }}{{ messages[0] | length }}", "t");
  EXPECT_EQ(show_spans(chat.render(variables)), "«0:\x80 A\xE9\xF0\x9F»5");
}

}  // namespace
}  // namespace suri::testing
