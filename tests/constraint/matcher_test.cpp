#include "constraint/rig.h"

namespace suri::testing {
namespace {

using constraint::Automaton;

// Along random replies, each mask must be what trying every token gives.
void expect_exact_masks(const Grammar& grammar, size_t cache_bytes = Matcher::kCacheBytes) {
  const Tokenizer& tokenizer = small_tokenizer();
  Automaton plain(grammar);
  Matcher matcher(grammar, small_index(), false, cache_bytes);
  std::mt19937 random(1);
  for (int reply = 0; reply < 8; ++reply) {
    matcher.rewind();
    Automaton::State state = plain.start();
    std::string text;
    for (int step = 0; step < 25; ++step) {
      std::vector<Token> allowed;
      for (Token token = 3; token < tokenizer.size(); ++token) {
        const bool fits = plain.after(state, tokenizer.piece(token)) != Automaton::kDead;
        if (fits != matcher.allowed().contains(token)) FAIL() << text << " then " << tokenizer.piece(token);
        if (fits) allowed.push_back(token);
      }
      ASSERT_EQ(matcher.allowed().contains(kEndToken), plain.can_end(state)) << text;
      ASSERT_TRUE(!allowed.empty() || plain.can_end(state)) << "stuck after " << text;
      if (allowed.empty()) break;
      const Token token = allowed[random() % allowed.size()];
      text += tokenizer.piece(token);
      state = plain.after(state, tokenizer.piece(token));
      matcher.accept(token);
    }
  }
}

TEST(Matcher, MasksOfStringsAreExact) {
  for (const char* keywords :
       {R"("title": "")", R"("maxLength": 3)", R"("minLength": 22, "maxLength": 24)",
        R"("pattern": "^[a-b]+$", "maxLength": 21)", R"("pattern": "^[a-b]+$", "minLength": 3)",
        R"("pattern": "^(ab)+$", "minLength": 5, "maxLength": 6)", R"("pattern": "ab$", "maxLength": 4)",
        R"("pattern": "^.{2,20}$")", R"("pattern": "^a?b?$", "minLength": 2)", R"("pattern": "^[^é]*海")",
        R"("enum": ["é\"\n", "a海", "🦆"])", R"("format": "uri")",
        R"("format": "uri", "minLength": 4, "maxLength": 50)"}) {
    SCOPED_TRACE(keywords);
    expect_exact_masks(*schema(
        fmt::format(R"({{"type": "array", "items": {{"type": "string", {}}}, "minItems": 2}})", keywords)));
  }
}

TEST(Matcher, MasksOfOtherThingsAreExact) {
  expect_exact_masks(*schema("{}"));
  expect_exact_masks(*schema(
      R"({"type": "object", "properties": {"a": {"type": "number", "maximum": -0.5}, "ab": false}, "minProperties": 4})"));
  expect_exact_masks(*schema(R"({"anyOf": [{"type": "string", "maxLength": 1}, {"const": "abab"}]})"));
  expect_exact_masks(
      *schema(R"({"type": "array", "items": {"type": "string"}, "uniqueItems": true, "minItems": 3})"));
  expect_exact_masks(*regex("[^b]*b.{0,3}"));
  expect_exact_masks(*gbnf(R"(root ::= root root | "\"" [^"é]* "\"" | [0-9]{1,2})"));
}

TEST(Matcher, ForgettingChangesNoMask) {
  expect_exact_masks(*schema(R"({"type": "array", "items": {"maxLength": 9}, "minItems": 9})"), 0);
}

TEST(Matcher, ControlTokensAreNoText) {
  const GrammarPointer grammar = regex(".*");
  EXPECT_FALSE(Matcher(*grammar, small_index()).allowed().contains(1));
}

TEST(Matcher, ADroppedSpaceIsNoPartOfTheText) {
  const Tokenizer tokenizer = tokenizer_with({}, {"▁a"}, true);
  const TokenIndex index(tokenizer);
  const GrammarPointer grammar = regex("a+");
  const Token spaced = tokenizer.size() - 1;
  EXPECT_FALSE(Matcher(*grammar, index).allowed().contains(spaced));
  Matcher matcher(*grammar, index, true);
  ASSERT_TRUE(matcher.allowed().contains(spaced));
  matcher.accept(spaced);
  EXPECT_TRUE(matcher.is_complete());
  EXPECT_FALSE(matcher.allowed().contains(spaced));
}

TEST(TokenMask, BansTheLogitsPastTheVocabularyToo) {
  TokenMask mask(70);
  mask.add(65);
  std::vector<float> logits(200, 1);
  mask.apply(logits);
  for (Token token = 0; token < 200; ++token) EXPECT_EQ(logits[token] == 1, token == 65);
}

}  // namespace
}  // namespace suri::testing
