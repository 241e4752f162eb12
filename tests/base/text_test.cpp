#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

using namespace std::string_literals;

TEST(Utf8, RoundTripsEveryCharacter) {
  for (char32_t code = 0; code <= 0x110000; ++code) {
    std::string text;
    append_utf8(text, code);
    const bool is_character = code < 0xD800 || (code >= 0xE000 && code <= 0x10FFFF);
    const Utf8Char read = decode_utf8(text);
    ASSERT_TRUE(read.valid && read.size == text.size() &&
                read.code == (is_character ? code : kReplacementCharacter))
        << static_cast<uint32_t>(code);
  }
  EXPECT_EQ(decode_utf8("é").code, U'é');
  EXPECT_EQ(decode_utf8("€").code, U'€');
  EXPECT_EQ(decode_utf8("🦙").code, U'🦙');
}

TEST(Utf8, RefusesOverlongFormsSurrogatesAndCodesPastTheEnd) {
  for (const char* text : {"\x80", "\xC0\x80", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF", "\xED\xA0\x80",
                           "\xF4\x90\x80\x80", "\xF5\x80"}) {
    const Utf8Char read = decode_utf8(text);
    EXPECT_TRUE(!read.valid && !read.truncated && read.size == 1) << quote(text);
    EXPECT_EQ(find_invalid_utf8("aé"s + text), 3);
  }
  EXPECT_EQ(find_invalid_utf8("aé🦙"), std::string::npos);
}

TEST(Utf8, TellsACutCharacterFromABrokenOne) {
  const Utf8Char cut = decode_utf8("\xF0\x9F\xA6");
  EXPECT_TRUE(!cut.valid && cut.truncated && cut.size == 3);
  const Utf8Char broken = decode_utf8("\xF0\x9F\xA6!");
  EXPECT_TRUE(!broken.valid && !broken.truncated && broken.size == 3);
}

TEST(Quote, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(quote(""), "''");
  EXPECT_EQ(quote("naïve {}"), "'naïve {}'");
  EXPECT_EQ(quote("a\n\x1B\0\x7F\xC2\x9B\xFF"s), R"('a\x0a\x1b\x00\x7f\xc2\x9b\xff')");
}

TEST(Quote, CutsBetweenCharacters) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "€";
  const std::string quoted = quote(text);
  EXPECT_LT(quoted.size(), 130);
  EXPECT_TRUE(quoted.ends_with("€...'"));
}

// "a🦙\r\n" in units of `width` bytes.
std::string wide_sample(int width, bool big_endian, bool mark) {
  std::u32string units = width == 2 ? U"a\xD83E\xDD99\r\n" : U"a🦙\r\n";
  if (mark) units.insert(0, 1, 0xFEFF);
  std::string bytes;
  for (const char32_t unit : units) {
    for (int i = 0; i < width; ++i) bytes += static_cast<char>(unit >> 8 * (big_endian ? width - 1 - i : i));
  }
  return bytes;
}

TEST(DecodeText, TakesWhatEditorsSave) {
  EXPECT_EQ(decode_text("", "f"), "");
  EXPECT_EQ(decode_text("\xEF\xBB\xBF\xEF\xBB\xBFx\r\ny\rz\n\r", "f"), "x\ny\nz\n\n");
  EXPECT_EQ(decode_text("\xEF\xBB\xBF", "f"), "");
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(decode_text(wide_sample(2, big_endian, true), "f"), "a🦙\n");
    EXPECT_EQ(decode_text(wide_sample(2, big_endian, false), "f"), "a🦙\n");
    EXPECT_EQ(decode_text(wide_sample(4, big_endian, true), "f"), "a🦙\n");
  }
}

TEST(DecodeText, RefusesOtherEncodings) {
  const auto refusal = [](const std::string& bytes) {
    return error_of<FormatError>([&] { decode_text(bytes, "f.txt"); });
  };
  EXPECT_THAT(refusal("a\r\ncaf\xE9"), Mentions("f.txt", "line 2", "0xE9"));
  EXPECT_THAT(refusal("\xFF\xFEx"), Mentions("f.txt", "ends inside a character"));
  EXPECT_THAT(refusal("\xFF\xFE\x3E\xD8x\0"s), Mentions("f.txt", "not valid UTF-16"));
}

TEST(ParseJson, KeepsOrderAndTheLastOfEqualKeys) {
  EXPECT_EQ(parse_json(R"({"b": 1, "a": [true, null, -2, 0.5, {"c": "\u00e9"}], "b": {}})", "f").dump(),
            R"({"b":{},"a":[true,null,-2,0.5,{"c":"é"}]})");
}

TEST(ParseJson, NamesTheFileAndThePlace) {
  const auto refusal = [](const std::string& text) {
    return error_of<FormatError>([&] { parse_json(text, "f.json"); });
  };
  EXPECT_THAT(refusal("{\n\n\"a\" 1}"), Mentions("f.json", "line 3"));
  for (const std::string& text : {""s, "{} x"s, "{}\0x"s, "[1,]"s, "1e999"s, "\"\xFF\n\""s, "\"\\ud800\""s}) {
    const std::string message = refusal(text);
    EXPECT_THAT(message, Mentions("f.json: not valid JSON"));
    EXPECT_EQ(message.find_first_of("\n\xFF"), std::string::npos) << message;
  }
}

TEST(ParseJson, LimitsTheDepth) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(kMaxJsonDepth), "f").is_array());
  EXPECT_THAT(error_of<LimitError>([&] { parse_json(nested(kMaxJsonDepth + 1), "f"); }), Mentions("256"));
}

}  // namespace
}  // namespace suri::testing
