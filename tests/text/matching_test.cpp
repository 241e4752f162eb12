// Patterns, and the search for added tokens.

#include <rapidcheck.h>

#include "support/errors.h"
#include "text/added_tokens.h"
#include "text/named_splits.h"
#include "text/pair_map.h"
#include "text/pre_tokenizer.h"

namespace suri::testing {
namespace {

// The words of `text`, with a bar after each.
std::string words_of(std::span<const std::string_view> patterns, std::string_view text) {
  if (patterns.empty() || patterns[0].empty()) return std::string(text) + "|";
  std::string words;
  word_steps::split(Regex(patterns[0]))(
      {text}, [&](Word word) { words += words_of(patterns.subspan(1), word.text); });
  return words;
}

TEST(NamedSplits, CutAsTheirModelsDo) {
  const std::pair<const char*, const char*> cases[] = {
      {"gpt-2", "He|'|LL| payMore| 12345|!|\n |\n|海x|"},
      {"llama-bpe", "He|'LL| payMore| |123|45|!\n| \n|海x|"},
      {"qwen2", "He|'LL| payMore| |1|2|3|4|5|!\n| \n|海x|"},
      {"gpt-4o", "He'LL| pay|More| |123|45|!\n| \n|海x|"},
      {"kimi-k2", "He'LL| pay|More| |123|45|!\n| \n|海|x|"},
      {"deepseek-v3", "He|'LL| payMore| |123|45|!\n| \n|海|x|"},
      {"tiny_aya", "He'LL| pay|More| |12|345|!\n| \n|海x|"},
      {"superbpe", "He'LL payMore |12|345|!\n \n海x|"},
  };
  for (const auto& [name, expected] : cases) {
    ASSERT_NE(find_named_split(name), nullptr) << name;
    EXPECT_EQ(words_of(find_named_split(name)->patterns, "He'LL payMore 12345!\n \n海x"), expected) << name;
  }
}

TEST(Regex, OnlyASearchsOwnStartCountsAsOne) {
  const std::string_view pattern[] = {R"(\Ga|b)"};
  const std::string run(300, 'a');
  EXPECT_EQ(words_of(pattern, "c" + run + "baa"), "c" + run + "|b|a|a|");
}

// A first attempt sees only a few hundred bytes.
TEST(Regex, NoAnchorTakesTheEndOfAWindowForThatOfTheText) {
  for (size_t length = 300; length < 400; ++length) {
    const std::string run(length, 'a');
    const auto cuts = [&](std::string_view end, const std::string& rest) {
      const std::string source = fmt::format("\\Aa{{{}}}{}", length, end);
      const std::string_view pattern = source;
      return words_of({&pattern, 1}, run + rest).substr(length);
    };
    for (const char* end : {"$", R"(\z)", R"(\Z)", R"(\b)", "(?!é)"})
      EXPECT_EQ(cuts(end, "éb"), "éb|") << end;
    EXPECT_EQ(cuts(R"(\Z)", "\nb"), "\nb|");
    EXPECT_EQ(cuts(R"(\n^)", "\nb"), "\n|b|");
    EXPECT_EQ(cuts(R"(\R)", "\r\nb"), "\r\n|b|");
  }
}

TEST(Regex, QuickerFormsOfPublishedPatternsCutAlike) {
  EXPECT_TRUE(rc::check([] {
    const std::string_view published =
        *rc::gen::element(R"(\s+$)", R"(\d{1,3}(?=(?:\d{3})*\b))", R"((?=(\d{3})+(?!\d)))");
    const std::string as_written = fmt::format("(?:{})", published);
    const std::string_view plain = as_written;
    std::string text;
    for (int run = 0; run < 12; ++run)
      text.append(*rc::gen::inRange<size_t>(1, 150), *rc::gen::element('1', '1', ' ', '\n', 'a', '.'));
    RC_ASSERT(words_of({&published, 1}, text) == words_of({&plain, 1}, text));
  }));
}

TEST(Regex, RefusesWhatItCannotTranslate) {
  for (const char* pattern : {R"((a)\1)", "[[:alpha:]]", "(?m:.)", "a(?i)b", "(*SKIP)", R"(\xE9)", R"(\K)"}) {
    EXPECT_THAT(error_of<UnsupportedError>([&] { return Regex(pattern); }), Mentions("not supported"));
  }
  for (const char* pattern : {"[a", "a)", "\\", "*", R"(\p{Nothing})", R"(\p{L)", R"(\u12)"}) {
    EXPECT_THAT(error_of<FormatError>([&] { return Regex(pattern); }), Mentions("pattern"));
  }
  EXPECT_THAT(error_of<LimitError>([] { return Regex(std::string(10'000, '(')); }), Mentions("nested"));
}

TEST(Regex, GivingUpIsAnError) {
  const Regex pattern("(a|aa)+$");
  const auto search = [&] { pattern.for_each_match(std::string(100, 'a') + "b", [](ByteRange) {}); };
  EXPECT_THAT(error_of<LimitError>(search), Mentions("cannot search"));
}

// Without its seed the table would put them all in one slot, and this would take many minutes.
TEST(PairMap, KeysCannotBeChosenToCollide) {
  constexpr uint64_t kInverseOfTheMultiplier = 0xF1DE83E19937733D;
  std::vector<std::pair<int32_t, int32_t>> keys;
  for (uint64_t key = 0; keys.size() < 1'000'000; key += kInverseOfTheMultiplier) {
    const std::pair halves(static_cast<int32_t>(key >> 32), static_cast<int32_t>(key));
    if (halves.first >= 0 && halves.second >= 0) keys.push_back(halves);
  }
  PairMap<int32_t> map;
  for (const auto& [first, second] : keys) map.at(first, second) = second;
  EXPECT_TRUE(
      std::ranges::all_of(keys, [&](auto key) { return *map.find(key.first, key.second) == key.second; }));
}

TEST(AddedTokens, AgreeWithAPlainSearch) {
  EXPECT_TRUE(rc::check([] {
    const auto letters = rc::gen::container<std::string>(rc::gen::element('a', 'b'));
    const auto spellings =
        *rc::gen::resize(6, rc::gen::unique<std::vector<std::string>>(rc::gen::nonEmpty(letters)));
    const std::string text = *letters;
    const size_t from = *rc::gen::inRange<size_t>(0, 20);
    const ByteRange literal = {from, from + 5};
    std::vector<AddedToken> tokens;
    tokens.reserve(spellings.size());
    for (const std::string& spelling : spellings) {
      tokens.push_back({.token = static_cast<Token>(tokens.size()),
                        .spelling = spelling,
                        .is_control = tokens.size() % 2 == 0});
    }

    std::vector<std::pair<size_t, Token>> expected;
    for (size_t at = 0; at < text.size();) {
      const AddedToken* best = nullptr;
      for (const AddedToken& added : tokens) {
        const size_t size = added.spelling.size();
        if (text.compare(at, size, added.spelling) != 0) continue;
        if (added.is_control && at < literal.end && at + size > literal.begin) continue;
        if (best == nullptr || size > best->spelling.size()) best = &added;
      }
      if (best != nullptr) expected.emplace_back(at, best->token);
      at += best != nullptr ? best->spelling.size() : 1;
    }
    std::vector<std::pair<size_t, Token>> found;
    for (const auto& match : AddedTokenFinder(tokens).find(text, {&literal, 1}))
      found.emplace_back(match.range.begin, match.token);
    RC_ASSERT(found == expected);
  }));
}

}  // namespace
}  // namespace suri::testing
