// Tokenizers from GGUF keys: special tokens, frames, decoding and damaged headers.

#include <rapidcheck.h>

#include <cmath>

#include "base/utf8.h"
#include "support/errors.h"
#include "text/detokenizer.h"
#include "text/named_splits.h"
#include "text/sources.h"
#include "text/unicode.h"

namespace suri::testing {
namespace {

using namespace std::string_literals;

enum : Token { kStart = 256, kEnd, kThink, kImEnd, kLessS, kAa, kWhole };

// A token for each byte, whose id is the byte. Two merges spell the control token <s>.
TokenizerKeys byte_keys() {
  Strings tokens(256);
  for (size_t byte = 0; byte < 256; ++byte)
    append_byte_characters(tokens[byte], std::string(1, static_cast<char>(byte)));
  tokens.insert(tokens.end(), {"<s>", "</s>", "<think>", "<|im_end|>", "<s", "aa", "whole"});
  Integers types(tokens.size(), 1);
  types[kStart] = types[kEnd] = 3;
  types[kThink] = 4;
  return {{"model", "gpt2"s},
          {"pre", "qwen2"s},
          {"tokens", tokens},
          {"token_type", types},
          {"merges", Strings{"< s", "<s >", "a a"}},
          {"bos_token_id", int64_t{kStart}},
          {"eos_token_id", int64_t{kEnd}}};
}

TokenizerKeys sentence_piece_keys() {
  Strings tokens = {"<unk>", "<s>", "</s>", "▁", "a", "▁a", "<", "s", ">", "<s", "aa"};
  Integers types = {2, 3, 3, 1, 1, 1, 1, 1, 1, 1, 5};
  for (int byte = 0; byte < 256; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
  types.resize(tokens.size(), 6);
  return {{"model", "llama"s}, {"tokens", tokens}, {"token_type", types}};
}

Tokenizer byte_tokenizer(const TokenizerKeys& changes = {}) {
  return Tokenizer(gguf_with(byte_keys(), changes));
}

std::string joined_pieces(const Tokenizer& tokenizer, const Tokens& tokens) {
  std::string text;
  for (const Token token : tokens) text += tokenizer.piece(token);
  return text;
}

std::string streamed(const Tokenizer& tokenizer, const Tokens& tokens, const DecodeOptions& options = {}) {
  Detokenizer detokenizer(tokenizer, options);
  std::string text;
  for (const Token token : tokens) {
    const std::string_view part = detokenizer.push(token);
    EXPECT_EQ(find_invalid_utf8(part), std::string::npos);
    text += part;
  }
  return text += detokenizer.finish();
}

TEST(Gguf, RwkvTakesTheLongestPieceAndReadsEscapes) {
  const Strings tokens = {"<s>", "a", "b", "ab", "abb", R"(\n)", R"(\n\n)", R"(\xc3)", R"(\xa9)", R"(\\)"};
  const Tokenizer tokenizer(gguf_with({{"model", "rwkv"s}, {"tokens", tokens}}));
  const std::string text = "ababb\n\n\né\\a";
  EXPECT_EQ(tokenizer.encode(text), (Tokens{3, 4, 6, 5, 7, 8, 9, 1}));
  EXPECT_EQ(joined_pieces(tokenizer, tokenizer.encode(text)), text);
}

TEST(Gguf, PlamoTakesTheBestScoreAndFallsBackToBytes) {
  const Strings tokens = {"<unk>", "<s>", "</s>", "a", "b", "c", "ab", "bc", " ", "<0xC3>", "<0xA9>"};
  const Tokenizer tokenizer(
      gguf_with({{"model", "plamo2"s},
                 {"tokens", tokens},
                 {"token_type", Integers{2, 3, 3, 1, 1, 1, 1, 1, 1, 6, 6}},
                 {"scores", std::vector<double>{0, 0, 0, -2, -2, -2, -3, -1, -1, 0, 0}}}));
  EXPECT_EQ(tokenizer.encode("abc abé"), (Tokens{3, 7, 8, 6, 9, 10}));
  EXPECT_EQ(joined_pieces(tokenizer, tokenizer.encode("abc abé")), "abc abé");
}

TEST(Gguf, Gemma4AlwaysGetsItsBos) {
  const Tokenizer tokenizer(gguf_with(sentence_piece_keys(), {{"model", "gemma4"s},
                                                              {"merges", Strings{"< s"}},
                                                              {"bos_token_id", int64_t{1}},
                                                              {"add_bos_token", false},
                                                              {"suppress_tokens", Integers{4, 9999}}}));
  EXPECT_EQ(tokenizer.encode("a"), (Tokens{1, 4}));
  EXPECT_EQ(tokenizer.suppressed(), Tokens{4});
}

TEST(Gguf, AnyBytesRoundTrip) {
  std::vector<Tokenizer> tokenizers;
  tokenizers.emplace_back(gguf_with(sentence_piece_keys(), {{"add_space_prefix", false}}));
  for (const NamedSplit& split : named_splits()) {
    const std::string name(split.names.substr(0, split.names.find(' ')));
    if (split.byte_level) tokenizers.push_back(byte_tokenizer({{"pre", name}}));
  }
  const auto fragment =
      rc::gen::oneOf(rc::gen::arbitrary<std::string>(),
                     rc::gen::element<std::string>(" ", "\n", "a", "<s>", "海", "12345", "\xE6\xB5"));
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (const std::string& part : *rc::gen::resize(20, rc::gen::container<Strings>(fragment))) text += part;
    for (const Tokenizer& tokenizer : tokenizers) {
      RC_ASSERT(joined_pieces(tokenizer, tokenizer.encode(text, {.add_special = false})) == text);
    }
  }));
}

// These runs are far past what the pattern engine's default stack holds.
TEST(Gguf, EverySplitTakesLongRuns) {
  for (const NamedSplit& split : named_splits()) {
    if (!split.byte_level) continue;
    const Tokenizer tokenizer =
        byte_tokenizer({{"pre", std::string(split.names.substr(0, split.names.find(' ')))}});
    std::string text;
    for (const char* unit : {"a", "A", " ", "1", "\n", ".", "海", "\u0301", "<"}) {
      for (int i = 0; i < 30'000; ++i) text += unit;
    }
    EXPECT_TRUE(joined_pieces(tokenizer, tokenizer.encode(text, {.add_special = false})) == text)
        << split.names;
  }
}

TEST(Gguf, TheSplitsNameSetsDefaults) {
  EXPECT_EQ(byte_tokenizer().encode("whole"), (Tokens{'w', 'h', 'o', 'l', 'e'}));
  EXPECT_EQ(byte_tokenizer({{"pre", "llama-bpe"s}}).encode("whole"), (Tokens{kStart, kWhole}));
  EXPECT_EQ(byte_tokenizer({{"pre", "llama-bpe"s}, {"add_bos_token", false}}).encode("whole"),
            Tokens{kWhole});
}

TEST(Gguf, EqualPairsMergeFromTheLeft) {
  EXPECT_EQ(byte_tokenizer().encode("aaaaa"), (Tokens{kAa, kAa, 'a'}));
}

TEST(Gguf, TypedControlTokensStayText) {
  const Tokenizer tokenizer = byte_tokenizer({{"pre", "bloom"s}});  // which leaves "<s>" in one word
  const std::string text = "<s><s><think><s>";
  EXPECT_EQ(tokenizer.encode(text), (Tokens{kStart, kStart, kThink, kStart}));
  EXPECT_EQ(tokenizer.encode(text, {.parse_special = false}),
            (Tokens{kLessS, '>', kLessS, '>', kThink, kLessS, '>'}));
  const std::vector<ByteRange> ranges = {{1, 1}, {5, 13}};
  EXPECT_EQ(tokenizer.encode(text, {.literal = ranges}), (Tokens{kStart, kLessS, '>', kThink, kStart}));
  EXPECT_THAT(error_of<ArgumentError>([&] { tokenizer.encode("short", {.literal = ranges}); }),
              Mentions("5 to 13"));

  for (const std::string& model : {"llama"s, "t5"s}) {
    const Tokenizer scored(gguf_with(sentence_piece_keys(), {{"model", model}, {"add_space_prefix", false}}));
    EXPECT_THAT(scored.encode("<s>", {.add_special = false, .parse_special = false}), ::testing::SizeIs(2));
    EXPECT_THAT(scored.encode("<0x41>", {.add_special = false}), ::testing::SizeIs(6));
    EXPECT_EQ(scored.encode("aa", {.add_special = false}), (Tokens{4, 4})) << "an unused token";
  }
}

TEST(Gguf, SentencePieceAddsASpaceAfterEachControlToken) {
  const Tokenizer tokenizer(gguf_with(sentence_piece_keys()));
  EXPECT_EQ(tokenizer.encode("a</s>a"), (Tokens{1, 5, 2, 5}));
  EXPECT_EQ(streamed(tokenizer, {1, 5, 5, 2}), "a a");
  EXPECT_EQ(streamed(tokenizer, {1, 5, 2}, {.show_control = true, .starts_text = false}), "<s> a</s>");
}

TEST(Gguf, Phi3ControlTokensSwallowSpace) {
  Checkpoint checkpoint = gguf_with(sentence_piece_keys());
  checkpoint.metadata.set("general.name", "Phi-3 mini"s);
  EXPECT_EQ(Tokenizer(checkpoint).encode("</s>\n a"), (Tokens{1, 2, 5}));
}

TEST(Gguf, Gemma4MergesMarkedSpaces) {
  const Tokenizer tokenizer(
      gguf_with(sentence_piece_keys(), {{"model", "gemma4"s}, {"merges", Strings{"▁ a"}}}));
  EXPECT_EQ(tokenizer.encode("a a\n"), (Tokens{4, 5, 11 + '\n'}));
}

TEST(Gguf, WordPiece) {
  const TokenizerKeys keys = {{"model", "bert"s},
                              {"tokens", Strings{"[UNK]", "[CLS]", "[SEP]", "▁sea", "s", "▁,", "▁海"}},
                              {"token_type", Integers{3, 3, 3, 1, 1, 1, 1}},
                              {"unknown_token_id", int64_t{0}},
                              {"cls_token_id", int64_t{1}},
                              {"seperator_token_id", int64_t{2}}};
  const Tokenizer tokenizer(gguf_with(keys));
  EXPECT_EQ(tokenizer.encode("SÉAS,海sea seat"), (Tokens{1, 3, 4, 5, 6, 3, 0, 2}));
  EXPECT_EQ(streamed(tokenizer, {1, 3, 4, 3, 2}), "seas sea");
  std::vector<int> segments;
  EXPECT_EQ(tokenizer.encode_pair("sea", "海", &segments), (Tokens{1, 3, 2, 6, 2}));
  EXPECT_EQ(segments, (std::vector{0, 0, 0, 1, 1}));

  const Tokenizer cased(
      gguf_with(keys, {{"tokens", Strings{"[UNK]", "[CLS]", "[SEP]", "▁a", "s", "▁,", "▁A"}}}));
  EXPECT_EQ(cased.encode("a A"), (Tokens{1, 3, 6, 2}));
}

TEST(Gguf, PairsFollowTheFlags) {
  const Tokenizer tokenizer =
      byte_tokenizer({{"add_bos_token", true}, {"add_eos_token", true}, {"add_sep_token", true}});
  EXPECT_EQ(tokenizer.encode_pair("x", "y", nullptr), (Tokens{kStart, 'x', kEnd, kEnd, 'y', kEnd}));
}

TEST(Gguf, EndsOfGeneration) {
  const Tokenizer tokenizer = byte_tokenizer({{"eot_token_id", int64_t{7}}, {"eom_token_id", int64_t{8}}});
  for (const Token stop : Tokens{kEnd, kImEnd, 7, 8}) EXPECT_TRUE(tokenizer.ends_generation(stop)) << stop;
  for (const Token other : Tokens{kStart, kThink, -1, 9999}) EXPECT_FALSE(tokenizer.ends_generation(other));
  EXPECT_TRUE(tokenizer.is_control(kImEnd)) << "although the file calls it normal";

  const Tokenizer harmony(
      gguf_with({{"model", "llama"s},
                 {"tokens", Strings{"a", "b", "c", "<|end|>", "<|return|>", "<|call|>", "</s>"}}}));
  EXPECT_FALSE(harmony.ends_generation(3));
  EXPECT_TRUE(harmony.ends_generation(4));
  EXPECT_FALSE(harmony.ends_generation(6)) << "it is plain text here";
}

// The spellings with which each family's published template closes a reply.
TEST(Gguf, TurnsEndThoughTheFileNamesAnotherEos) {
  const Strings ends = {"<|im_end|>",
                        "<|eot|>",
                        "<|eom|>",
                        "<end_of_turn>",
                        "<turn|>",
                        "<|end|>",
                        "</s>",
                        "[|endofturn|]",
                        "<|assistant_end|>",
                        "<|endofresponse|>",
                        "<|end_of_sentence|>",
                        "<｜end▁of▁sentence｜>",
                        "<seed:eos>",
                        "<|role_end|>",
                        "<|end_of_text|>",
                        "<|plamo:op|>"};
  for (const std::string& end : ends) {
    const Tokenizer tokenizer(gguf_with({{"model", "llama"s},
                                         {"tokens", Strings{"a", "b", "c", end, "<|other|>"}},
                                         {"token_type", Integers{2, 3, 3, 3, 3}}}));
    EXPECT_TRUE(tokenizer.ends_generation(3)) << end;
    EXPECT_FALSE(tokenizer.ends_generation(4));
  }
  const Tokenizer glm(
      gguf_with({{"model", "llama"s}, {"tokens", Strings{"a", "b", "c", "<|user|>", "<|observation|>"}}}));
  EXPECT_TRUE(glm.ends_generation(3) && glm.ends_generation(4));
}

TEST(Detokenizer, HoldsBackPartsOfCharacters) {
  const Tokenizer tokenizer = byte_tokenizer();
  Detokenizer detokenizer(tokenizer);
  EXPECT_EQ(detokenizer.push(0xE6), "");
  EXPECT_EQ(detokenizer.push(0xB5), "");
  EXPECT_EQ(detokenizer.push(0xB7), "海");
  EXPECT_EQ(streamed(tokenizer, {' ', 0xE6, 0xB5, 'x', 0xFF, 9999, -1, kThink, kEnd, 0xF0}),
            " \uFFFDx\uFFFD<think>\uFFFD");
}

TEST(Gguf, RefusesDamageByName) {
  const std::pair<TokenizerKeys, const char*> cases[] = {
      {{{"model", "morse"s}}, "morse"},
      {{{"pre", "qwen"s}}, "qwen"},
      {{{"tokens", Strings{}}}, "tokens is empty"},
      {{{"token_type", Integers{1, 1}}}, "2 entries for 263 tokens"},
      {{{"token_type", Integers(263, 9)}}, "unknown type 9"},
      {{{"eos_token_id", int64_t{263}}}, "eos_token_id is 263"},
      {{{"bos_token_id", int64_t{-1}}, {"add_bos_token", true}}, "add_bos_token"},
      {{{"merges", Strings{"ab"}}}, "merges"},
      {{{"model", "llama"s}, {"scores", std::vector<double>(263, NAN)}}, "not a number"},
      {{{"model", "t5"s}, {"precompiled_charsmap", Integers{9, 9, 0, 0, 1}}}, "precompiled_charsmap"},
  };
  for (const auto& sample : cases) {
    EXPECT_THAT(error_of([&] { byte_tokenizer(sample.first); }), Mentions("model.gguf", sample.second));
  }
}

}  // namespace
}  // namespace suri::testing
