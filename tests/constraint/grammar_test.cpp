#include "constraint/rig.h"

namespace suri::testing {
namespace {

TEST(Gbnf, SequencesChoicesAndClasses) {
  expect_verdicts(gbnf("# a comment\nroot ::= word (\", \" word)* end?\nword ::= [a-cé]+ | "
                       "\"\\x41\\u6d77\"\n  | \"x\" [^a-z\\n]\nend ::= | \".\" ."),
                  {"ab", "é, A海", "x海", "a.\n"},
                  {"", "d", "a,b", "xa", "x\xE6", "x\xED\xA0\x80", "x\xC0\x80"});
}

TEST(Gbnf, Counts) {
  expect_verdicts(gbnf(R"(root ::= "a"{2} "b"{1,} ("c" | "d"){ 2 , 3 } "e"{0})"), {"aabcd", "aabbbccc"},
                  {"abcd", "aacd", "aabc", "aabcccc", "aabcde"});
  expect_verdicts(gbnf("root ::= ([a-z]{300}){300}"), {std::string(90000, 'a')}, {std::string(89999, 'a')});
}

TEST(Gbnf, LeftRecursion) {
  expect_verdicts(gbnf(R"~(root ::= root "+" root | "(" root ")" | [0-9])~"), {"1", "1+2+3", "(1+(2))+3"},
                  {"1+", "(1", "12"});
  expect_verdicts(gbnf("root ::= gap other \"a\" | \"b\"\nother ::= root | other\ngap ::= \" \"*"),
                  {"b", "baa", "  baa"}, {"a", " b"});
}

TEST(Gbnf, DeepNestingNeedsNoStack) {
  expect_verdicts(gbnf(R"~(root ::= "(" root ")" | "")~"),
                  {std::string(100000, '(') + std::string(100000, ')')}, {"(()"});
}

TEST(Gbnf, TokenTerminals) {
  const GrammarPointer grammar = gbnf("root ::= <|other|> !<[1]>* <[1]> \"a\"");
  Matcher matcher(*grammar, small_index());
  const Token letter = 3 + 'a';
  EXPECT_FALSE(matcher.allowed().contains(3 + '<'));
  matcher.accept(2);
  for (const Token token : {1, 2, letter}) EXPECT_TRUE(matcher.allowed().contains(token));
  EXPECT_FALSE(matcher.allowed().contains(kEndToken));
  for (const Token token : {letter, 1}) matcher.accept(token);
  EXPECT_FALSE(matcher.allowed().contains(1));
  matcher.accept(letter);
  EXPECT_TRUE(matcher.allowed().contains(kEndToken));
}

TEST(Gbnf, ErrorsNameTheLine) {
  const auto error = [](const std::string& source) { return error_of([&] { gbnf(source); }); };
  EXPECT_THAT(error("root ::= a\n\na ::= missing"), Mentions("test.gbnf", "line 3", "'missing'"));
  EXPECT_THAT(error("start ::= \"a\""), Mentions("'root'", "not defined"));
  EXPECT_THAT(error("root ::= \"a\" | b\nb ::= \"b\" b"), Mentions("line 2", "never end"));
  EXPECT_THAT(error("root ::= \"a\"\nb ::= \"open\n\n"), Mentions("line 2", "closing"));
  EXPECT_THAT(error("root ::= <nothing>"), Mentions("<nothing>", "not one token"));
  EXPECT_THAT(error("root ::= \"a\"{3,2}"), Mentions("out of order"));
  EXPECT_THAT(error("root ::= \"a\"{99999999999}"), Mentions("line 1", "more than"));
  EXPECT_THAT(error("root ::= " + std::string(9999, '(')), Mentions("nested"));
}

TEST(Trigger, LeavesTheTextFreeUntilItComes) {
  expect_verdicts(gbnf(R"(root ::= "<call>" [0-9]+)", {"<call>"}), {"", "free <cal text", "so <<call>12"},
                  {"so <call>x", "<call>", "<call>1 more"});
  expect_verdicts(gbnf("root ::= [0-9]+", {"Answer:", "A="}), {"12 no", "Answer: 12", "so A=1"},
                  {"Answer: x", "A=1 Answer: 1"});
  expect_verdicts(gbnf(R"(root ::= "<call>" [0-9]+ | "x" .*)", {"<call>"}), {"x <call>1", "x"},
                  {"x <call>z"});
}

TEST(Regex, MatchesTheWholeText) {
  expect_verdicts(regex(R"((?:\d{2,3}|[^\W\d]+)\.\p{Lu}?\u{1F986}*)"), {"12.", "a_b.É🦆🦆"},
                  {"1.", "a1.", "12.é", " 12."});
  expect_verdicts(regex(R"(^(?=.*\d)(?!.*--)[a-z\d-]{3,}$|x{,2}{)"), {"a-1", "xx{"}, {"abc", "a--1", "a1"});
}

TEST(Regex, NamesWhatItCannotEnforce) {
  const auto error = [](const std::string& source) { return error_of([&] { regex(source); }); };
  EXPECT_THAT(error(R"((a)\1)"), Mentions("--regex", "backreference"));
  EXPECT_THAT(error("a(?=b)"), Mentions("lookahead"));
  EXPECT_THAT(error("(a"), Mentions("not closed"));
  EXPECT_THAT(error("a^b"), Mentions("no text"));
  EXPECT_THAT(error("[ab]*a[ab]{40}"), Mentions("limit"));
}

}  // namespace
}  // namespace suri::testing
