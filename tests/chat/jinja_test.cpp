#include <rapidcheck.h>

#include <ctime>
#include <thread>
#include <vector>

#include "chat/render.h"
#include "support/errors.h"
#include "support/files.h"

namespace suri::testing {
namespace {

const Json& reference_cases() {
  static const Json cases = read_json_file(fixture("chat/jinja_cases.json"));
  return cases;
}

// The output, or null if the template is refused.
Json outcome(const std::string& source) {
  try {
    return ChatTemplate(source, "test.jinja").render(reference_cases()["variables"]).text;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::MatchesRegex("test.jinja: line [0-9]+: [^\n]+")) << source;
    return nullptr;
  }
}

template <class Expected = FormatError>
std::string failure_of(std::string_view source) {
  return error_of<Expected>([&] { render_text(source); });
}

TEST(Jinja, AgreesWithJinja2) {
  ASSERT_GT(reference_cases()["cases"].size(), 250);
  for (const Json& entry : reference_cases()["cases"]) {
    EXPECT_EQ(outcome(entry[0]).dump(), entry[1].dump()) << entry[0];
  }
}

TEST(Jinja, SplicedTemplatesRenderOrFailInOneLine) {
  const Json& cases = reference_cases()["cases"];
  const auto any_source = [&] {
    return cases[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, cases.size()))][0].get<std::string>();
  };
  const auto any_offset = [](const std::string& text) {
    return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()));
  };
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < 20; ++i) {
      const std::string head = any_source();
      const std::string tail = any_source();
      const std::string source = head.substr(0, any_offset(head)) + tail.substr(any_offset(tail));
      RC_ASSERT(outcome(source) == outcome(source));
    }
  }));
}

TEST(Jinja, SyntaxErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(failure_of("a\r\n{# \n #}{{ 1 +\n}}"),
              Mentions("test.jinja: line 4:", "an expression", "'}}'"));
  EXPECT_THAT(failure_of("\n{% for x in y %}\n\n"), Mentions("line 2:", "'endfor'"));
  EXPECT_THAT(failure_of("\n\n{{ 'open\n\n"), Mentions("line 3:", "not closed"));
  EXPECT_THAT(failure_of("\n{{ 1 | shout }}\n\n{{ 2 }}"), Mentions("line 2:", "no filter", "'shout'"));
  EXPECT_THAT(failure_of("\ncaf\xE9"), Mentions("line 2:", "UTF-8"));
}

TEST(Jinja, RunningErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(failure_of("{% macro m() %}\n{{ user.name }}{% endmacro %}\n{{ m() }}"),
              Mentions("line 2:", "'user' is undefined"));
  EXPECT_THAT(failure_of("{{ 'a'\n + {}.content }}"), Mentions("line 2:", "'content' is undefined", "dict"));
  EXPECT_THAT(failure_of("{{ 'a' + [] }}"), Mentions("+", "'str'", "'list'"));
  EXPECT_THAT(failure_of("{{ [].append(1) }}"), Mentions("'append'", "cannot change"));
}

TEST(Jinja, RaisedMessageReachesTheUserWholeAndOnOneLine) {
  const std::string reason(300, 'x');
  EXPECT_THAT(failure_of<ArgumentError>("\n{{ raise_exception('Roles must\\nalternate: " + reason + ".') }}"),
              Mentions("test.jinja: line 2:", "Roles must alternate: " + reason + "."));
}

TEST(Jinja, RefusesWhatItLacksByName) {
  EXPECT_THAT(failure_of<UnsupportedError>("{{ 'a' | wordwrap }}"), Mentions("'wordwrap'"));
  EXPECT_THAT(failure_of<UnsupportedError>("{% include 'a' %}"), Mentions("'include'"));
  EXPECT_THAT(failure_of<UnsupportedError>(
                  "{% set ns = namespace() %}{% for x in [1] %}{% macro m() %}{{ x }}{% endmacro %}"
                  "{% set ns.m = m %}{% endfor %}{% for y in [2] %}{{ ns.m() }}{% endfor %}"),
              Mentions("macro", "has ended"));
}

TEST(Jinja, ReadsTheClock) {
  const auto year = [] {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    return std::to_string(localtime_r(&now, &local)->tm_year + 1900);
  };
  const std::string before = year();
  const std::string rendered = render_text("{{ strftime_now('%Y') }}");
  EXPECT_THAT(rendered, ::testing::AnyOf(before, year()));
}

TEST(Jinja, VariablesMustBeAnObject) {
  EXPECT_THAT(error_of<ArgumentError>([] { render_text("", "[]"); }), Mentions("JSON object", "array"));
}

TEST(Jinja, ThreadsShareOneTemplate) {
  const ChatTemplate shared(
      "{% set ns = namespace(out='>') %}{% for i in range(2000) %}{% set ns.out = ns.out + word %}{% endfor "
      "%}{{ ns.out }}",
      "shared");
  std::vector<std::thread> threads;
  for (const char letter : {'a', 'b', 'c'}) {
    threads.emplace_back([&shared, letter] {
      EXPECT_EQ(shared.render({{"word", std::string(1, letter)}}).text, ">" + std::string(2000, letter));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace suri::testing
