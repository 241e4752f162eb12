#include <pthread.h>

#include <functional>

#include "chat/jinja/template.h"
#include "chat/render.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

#ifdef SURI_SANITIZED
constexpr size_t kStackBytes = size_t{8} << 20;  // the sanitizer pads every frame
#else
constexpr size_t kStackBytes = size_t{512} << 10;
#endif

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// With a small allowance, so that the many cases are quick.
std::string refusal_of(const std::string& source) {
  constexpr jinja::Allowance kSmall{.steps = 2'000'000, .memory_bytes = 8 << 20, .text_bytes = 1 << 20};
  std::string message;
  on_small_stack([&] {
    message = error_of<LimitError>([&] { jinja::Template(source, "hostile").render({}, kSmall); });
  });
  return message;
}

std::string repeated(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

// Runs `step` endlessly, with ns.x set to `start`.
std::string forever(const std::string& start, const std::string& step) {
  return "{% set ns = namespace(x=" + start + ") %}{% for i in range(99999) %}{% for j in range(99999) %}" +
         step + "{% endfor %}{% endfor %}";
}

TEST(TemplateLimits, Source) {
  EXPECT_THAT(refusal_of(std::string(jinja::kMaxSourceBytes + 1, 'a')), Mentions("hostile", "512 KiB"));
}

TEST(TemplateLimits, NestingInTheSource) {
  for (const char* opening : {"(", "[", "{1:", "f(", "x[", "x|f(", "x is f(", "not ", "-", "1 if 1 else ",
                              "1+", "1 and ", "x.a.", "x|"}) {
    EXPECT_THAT(refusal_of("{{ " + repeated(opening, 5000)), Mentions("line 1", "nested")) << opening;
  }
  for (const char* tag :
       {"{% if 1 %}", "{% for x in y %}", "{% macro m() %}", "{% set x %}", "{% call m() %}"}) {
    EXPECT_THAT(refusal_of(repeated(tag, 5000)), Mentions("nested")) << tag;
  }
  EXPECT_THAT(refusal_of("{% set " + repeated("(", 5000)), Mentions("nested"));
}

TEST(TemplateLimits, Recursion) {
  // Each level also prints the deepest value allowed, so the two recursions add up on the stack.
  const std::string deep =
      "{% set ns = namespace(x=1) %}{% for i in range(299) %}{% set ns.x = {1: ns.x} %}{% endfor %}"
      "{% macro use() %}{% set _ = [ns.x | tojson, ns.x | string] %}{% endmacro %}";
  const auto calling = [&](const std::string& body) {
    return deep + "{% macro c() %}{{ caller() }}{% endmacro %}{% macro m() %}" + body +
           "{% endmacro %}{{ m() }}";
  };
  for (const std::string& body : std::vector<std::string>{
           "{{ m() }}", "{% call c() %}{{ m() }}{% endcall %}", "{% macro d(x=d()) %}{% endmacro %}{{ d() }}",
           "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "{% for x in [1] if m() %}{% endfor %}",
           "{{ " + repeated("dict(a=", 45) + "m()" + repeated(")", 45) + " }}",
           "{{ " + repeated("x[:", 90) + "use() ~ m()" + repeated("]", 90) + " }}",
           "{{ (use() ~ m())" + repeated("|trim", 40) + " }}",
           repeated("{% set x %}", 40) + "{{ use() ~ m() }}" + repeated("{% endset %}", 40)}) {
    EXPECT_THAT(refusal_of(calling(body)), Mentions("macro calls", "nested")) << body;
  }
  EXPECT_THAT(refusal_of("{{ 'a' | map(*['map'] * 9999) }}"), Mentions("nested"));
}

TEST(TemplateLimits, DeepValues) {
  for (const char* wrap :
       {"[ns.x]", "{'a': ns.x}", "[ns.x].count", "cycler(ns.x)", "joiner(ns.x)", "[1] + [ns.x]"}) {
    EXPECT_THAT(refusal_of(forever("1", std::string("{% set ns.x = ") + wrap + " %}")),
                Mentions("values are nested"))
        << wrap;
  }
  EXPECT_THAT(refusal_of(forever("1", "{% for k in [ns.x] %}{% set ns.x = loop %}{% endfor %}")),
              Mentions("values are nested"));
  EXPECT_THAT(refusal_of("{% set ns = namespace() %}{% set ns.x = [ns] %}{{ ns }}"),
              Mentions("values are nested"));
}

// Leaks show under the address sanitizer.
TEST(TemplateLimits, ChainsAndCyclesAreFreed) {
  on_small_stack([] {
    EXPECT_EQ(render_text("{% set ns = namespace(x=1) %}{% set ns.me = ns %}{% for i in range(50000) %}"
                          "{% set ns.x = namespace(x=[ns.x]) %}{% set _ = loop.changed(loop) %}{% endfor "
                          "%}{{ ns == ns.me }}"),
              "True");
  });
}

TEST(TemplateLimits, Steps) {
  const std::string big = "'a' * 100000";
  const std::string tree =
      "{% set t = namespace(a=(1,), b=(1,)) %}{% for i in range(90) %}{% set t.a, t.b = (t.a, t.a), (t.b, "
      "t.b) %}{% endfor %}";
  for (const std::string& source :
       {forever("1", ""), forever("1", "{% set _ = namespace() %}"),
        forever(big, "{% set _ = ns.x | upper %}"), forever(big, "{% set _ = ns.x | length %}"),
        forever(big, "{% set _ = ns.x[:50000] + 'b' in ns.x %}"),
        forever(big, "{% set _ = ns.x.rfind('b') %}"), forever(big, "{% set _ = ns.x.strip('a') %}"),
        forever("range(99999)", "{% set _ = -1 in ns.x %}"), tree + "{{ t.a == t.b }}",
        tree + "{{ {t.a: 1} }}",
        std::string("{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}")}) {
    EXPECT_THAT(refusal_of(source), Mentions("2000000 steps")) << source;
  }
}

TEST(TemplateLimits, TextAndMemory) {
  for (const std::string& source : std::vector<std::string>{
           "{{ 'a' * 2 ** 70 }}", "{{ 'a'.center(10 ** 12) }}", "{{ '%99999999999s' % 1 }}",
           "{{ '%.99999999999f' % 1 }}", "{{ [1] | tojson(indent=10 ** 10) }}",
           "{{ ('a' * 9999).replace('', 'b' * 9999) }}", forever("'ab'", "{% set ns.x = ns.x + ns.x %}"),
           forever("'a' * 999", "{{ ns.x }}")}) {
    EXPECT_THAT(refusal_of(source), Mentions("text longer", "1 MiB")) << source;
  }
  for (const std::string& source :
       std::vector<std::string>{"{{ [1] * 10 ** 12 }}", "{{ [1] | batch(10 ** 12, 0) | list }}",
                                forever("[1]", "{% set ns.x = ns.x + ns.x %}"),
                                forever("1", "{% set ns.x = namespace(x=ns.x) %}")}) {
    EXPECT_THAT(refusal_of(source), ::testing::AnyOf(Mentions("memory", "8 MiB"), Mentions("steps")))
        << source;
  }
  EXPECT_THAT(refusal_of("{{ ('a' * 900000) | list }}"), Mentions("memory", "8 MiB"));
  EXPECT_THAT(refusal_of("{{ 2 ** 9999999999 }}"), Mentions("128 bits"));
}

TEST(TemplateLimits, ApplyToChatTemplatesAndStartAfreshEachTime) {
  EXPECT_THAT(error_of<LimitError>([] { render_text(forever("1", "")); }),
              Mentions("test.jinja: line 1", "steps"));
  EXPECT_THAT(error_of<LimitError>([] { render_text("{{ [1] * 10 ** 12 }}"); }), Mentions("128 MiB"));
  EXPECT_EQ(render_text("{{ ('a' * 999999) | length }}"), "999999");
}

TEST(TemplateLimits, VariablesBuiltTooDeep) {
  Json value = 1;
  for (int i = 0; i < 2 * kMaxJsonDepth; ++i) value = Json::array({std::move(value)});
  EXPECT_THAT(error_of<LimitError>([&] {
                ChatTemplate("", "t").render({{"x", value}});
              }),
              Mentions("variables", "256"));
}

// Were appending to copy, this would take many times the allowed steps.
TEST(TemplateLimits, AppendingTakesLinearSteps) {
  const jinja::Template appending(
      "{% set ns = namespace(text='', list=[]) %}{% for i in range(20000) %}"
      "{% set ns.text = ns.text + 'twenty bytes of text' ~ i %}{% set ns.list = ns.list + [{'i': i}] %}{% "
      "endfor %}"
      "{{ ns.text[-9:] }} {{ ns.list[-1].i }}",
      "appending");
  EXPECT_EQ(appending.render({}, {.steps = 4'000'000}).view(), "text19999 19999");
}

TEST(TemplateLimits, LeaveRoomForLongConversations) {
  const ChatTemplate chat(
      "{% set ns = namespace(out='') %}{% for m in messages %}"
      "{% set ns.out = ns.out + m.role + (m.content.split('</think>')[-1] | trim | tojson) %}{% endfor %}{{ "
      "ns.out }}",
      "long");
  constexpr size_t kMessages = 10000;
  constexpr size_t kContentBytes = 2000;
  const Json message = {{"role", "user"}, {"content", std::string(kContentBytes, 'x')}};
  const RenderedChat rendered = chat.render({{"messages", Json(kMessages, message)}});
  EXPECT_EQ(rendered.text.size(), kMessages * (kContentBytes + 6));
  ASSERT_EQ(rendered.spans.size(), kMessages);
  EXPECT_EQ(rendered.spans.back().message, kMessages - 1);
}

}  // namespace
}  // namespace suri::testing
