#include "base/json_strings.h"

#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "base/json.h"

namespace suri {
namespace {

// What was read, or the error.
template <class Parse>
std::string outcome_of_parsing(Parse parse) {
  try {
    return dump(parse());
  } catch (const FormatError& error) {
    return error.what();
  }
}

// parse_json leaves every string to the library.
TEST(LongStrings, AreReadAndRefusedAsTheLibraryDoes) {
  const std::vector<std::string> valid = {
      "a",       "é",       "😀",       "\x7F",           "\\n",           "\\\"",
      "\\\\",    "\\/",     "\\b\\f",  "\\r\\t",         "\\u0000",       "\\u00E9",
      "\\ud7ff", "\\ue000", "\\uffff", "\\uD83D\\ude00", "\\udbff\\udfff"};
  const std::vector<std::string> doubtful = {"\"",
                                             "\\",
                                             "\n",
                                             "\x1F",
                                             "\xC3",
                                             "\xED\xA0\x80",
                                             "\xC0\x80",
                                             "\\x",
                                             "\\u12",
                                             "\\u-123",
                                             "\\u+123",
                                             "\\u0x12",
                                             "\\ud800",
                                             "\\udc00",
                                             "\\ud800\\u0041",
                                             "\\udc00\\udc00",
                                             "\\ud800\\ud800",
                                             "\",\""};
  std::mt19937 random(5);
  const auto string = [&] {
    std::string text;
    for (int count = 0; count < 4; ++count) {
      const auto& pieces = random() % 30 == 0 ? doubtful : valid;
      text += pieces[random() % pieces.size()];
      if (random() % 5 == 0) text.append(LongStrings::kLeastBytes - random() % 16, 'b');
    }
    return '"' + text + '"';
  };
  int lifted = 0;
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = "{";
    for (const char* after : {":", ",\n", ":[1,", ",", "]}"}) text += string() + after;
    if (round % 10 == 0) text.resize(random() % text.size());
    const std::string expected = outcome_of_parsing([&] { return parse_json(text, "body"); });
    ASSERT_EQ(outcome_of_parsing([&] { return parse_request_json(text, "body"); }), expected) << round;
    lifted += !LongStrings(text).empty();
    refused += expected.starts_with("body");
  }
  EXPECT_GT(lifted, 1500);
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 1500);
}

TEST(LongStrings, LeaveTheRestOfTheText) {
  const std::string value(LongStrings::kLeastBytes, 'a');
  LongStrings lifted(R"({"key": ")" + value + R"(\n\u00e9\ud83d\ude00"})");
  EXPECT_EQ(lifted.rest(), R"({"key": ""})");
  std::string read = "key";
  lifted.restore(read);
  EXPECT_EQ(read, "key");
  lifted.restore(read);
  EXPECT_EQ(read, value + "\né😀");
}

}  // namespace
}  // namespace suri
