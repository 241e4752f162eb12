// Tokenizers from JSON, and agreement with the libraries that define them.

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "support/errors.h"
#include "text/detokenizer.h"
#include "text/sources.h"

namespace suri::testing {
namespace {

const Json& reference() {
  static const Json kFixture = read_json_file(fixture("text/tokenizers.json"));
  return kFixture;
}

// A folder with one of the fixture's tokenizers, in which `changes` replace members.
class TokenizerFolder {
 public:
  TokenizerFolder(const std::string& base, const Json& changes) {
    Json merged = reference()["bases"][base];
    Json model = merged["model"];
    model.update(changes.value("model", Json::object()));
    merged.update(changes);
    merged["model"] = model;
    files.write("tokenizer.json", merged.dump());
  }
  explicit TokenizerFolder(const std::string& base, const char* changes = "{}")
      : TokenizerFolder(base, Json::parse(changes)) {}

  Tokenizer open() const { return Tokenizer(checkpoint); }

  TempFolder files;
  Checkpoint checkpoint = folder_at(files);
};

std::string decoded(const Tokenizer& tokenizer, const Tokens& tokens) {
  Detokenizer detokenizer(tokenizer);
  std::string text;
  for (const Token token : tokens) text += detokenizer.push(token);
  return text;
}

void expect_reference_ids(const Tokenizer& tokenizer, const Json& sample, const EncodeOptions& options) {
  const auto texts = reference()["texts"].get<Strings>();
  for (size_t i = 0; i < texts.size(); ++i) {
    ASSERT_EQ(tokenizer.encode(texts[i], options), sample["ids"][i].get<Tokens>()) << Json(texts[i]).dump();
  }
}

TEST(Reference, FoldersAgreeWithTheTokenizersLibrary) {
  ASSERT_GT(reference()["folders"].size(), 50);
  for (const Json& sample : reference()["folders"]) {
    SCOPED_TRACE(sample["changes"].dump().substr(0, 300));
    const Tokenizer tokenizer = TokenizerFolder(sample["base"].get<std::string>(), sample["changes"]).open();
    expect_reference_ids(tokenizer, sample, {});
    std::vector<int> segments = {7};
    EXPECT_EQ(tokenizer.encode_pair("the tide", "at sea", &segments), sample["pair"].get<Tokens>());
    EXPECT_EQ(segments, sample["segments"].get<std::vector<int>>());
  }
}

TEST(Reference, GgufAgreesWithSentencePiece) {
  ASSERT_EQ(reference()["gguf"].size(), 3);
  for (const Json& sample : reference()["gguf"]) {
    const Json& keys = sample["keys"];
    SCOPED_TRACE(keys["model"].dump() + keys["add_space_prefix"].dump());
    const Tokenizer tokenizer(
        gguf_with({{"model", keys["model"].get<std::string>()},
                   {"tokens", keys["tokens"].get<Strings>()},
                   {"scores", keys["scores"].get<std::vector<double>>()},
                   {"token_type", keys["token_type"].get<Integers>()},
                   {"unknown_token_id", keys["unknown_token_id"].get<int64_t>()},
                   {"add_space_prefix", keys["add_space_prefix"].get<bool>()},
                   {"remove_extra_whitespaces", keys["remove_extra_whitespaces"].get<bool>()},
                   {"precompiled_charsmap", keys["precompiled_charsmap"].get<Integers>()}}));
    expect_reference_ids(tokenizer, sample, {.add_special = false, .parse_special = false});
  }
}

TEST(Folder, EveryStageSurvivesInvalidUtf8) {
  for (const Json& sample : reference()["folders"]) {
    const Tokenizer tokenizer = TokenizerFolder(sample["base"].get<std::string>(), sample["changes"]).open();
    const Tokens tokens = tokenizer.encode("\x80 the \xE6\xB5 e\xCC\xFF\xCC\x81 <s>\xF0\x9F\xA6");
    EXPECT_THAT(tokens, ::testing::Contains(1));
    EXPECT_THAT(tokens, ::testing::Each(::testing::AllOf(::testing::Ge(0), ::testing::Lt(tokenizer.size()))));
  }
}

TEST(Folder, DecodesEachStyle) {
  for (const char* base : {"bytes", "marks", "words", "unigram"}) {
    const Tokenizer tokenizer = TokenizerFolder(base).open();
    EXPECT_EQ(decoded(tokenizer, tokenizer.encode("<s>Hello there 海")), "Hello there 海") << base;
  }
}

TEST(Folder, LiteralRangesFollowTheTextThroughTheNormalizer) {
  const Tokenizer tokenizer = TokenizerFolder("marks", R"({
    "added_tokens": [{"id": 1, "content": "<s>", "special": true, "normalized": true}],
    "normalizer": {"type": "NFKC"}})")
                                  .open();
  const std::string typed = "ＡＡＡ<s>＜s＞ﬁ";
  const std::string text = "ﬁＡ<s>" + typed + "<s>";
  const ByteRange range = {text.find(typed), text.find(typed) + typed.size()};
  EXPECT_THAT(tokenizer.encode(text), ::testing::Contains(1).Times(4));
  const Tokens tokens = tokenizer.encode(text, {.literal = {&range, 1}});
  EXPECT_THAT(tokens, ::testing::Contains(1).Times(2));
  EXPECT_EQ(tokens.back(), 1);
  EXPECT_THAT(tokenizer.encode(text, {.parse_special = false}), ::testing::Not(::testing::Contains(1)));
}

TEST(Folder, ReadsTheFilesBeside) {
  TokenizerFolder folder("bytes");
  folder.files.write("special_tokens_map.json", R"({"bos_token": {"content": "<s>"}, "eos_token": "<unk>"})");
  folder.files.write("tokenizer_config.json",
                     R"({"eos_token": "</s>", "add_bos_token": true, "add_eos_token": true,
    "added_tokens_decoder": {"900": {"content": "<|im_end|>", "special": false}}})");
  folder.checkpoint.generation.set("eos_token_id", Integers{7, 8, 100000});
  const Tokenizer tokenizer = folder.open();
  EXPECT_EQ(tokenizer.encode("<|im_end|>"), (Tokens{1, 900, 2}));
  EXPECT_TRUE(tokenizer.adds_bos());
  EXPECT_TRUE(tokenizer.is_control(900));
  EXPECT_EQ(tokenizer.piece(899), "");
  for (const Token stop : {2, 7, 8, 900}) EXPECT_TRUE(tokenizer.ends_generation(stop)) << stop;
  EXPECT_FALSE(tokenizer.ends_generation(0));
}

TEST(Folder, AddBosTokenOverrulesThePostProcessor) {
  const TokenizerFolder folder(
      "bytes", R"({"post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}})");
  EXPECT_EQ(folder.open().encode(""), (Tokens{1, 2}));
  folder.files.write("tokenizer_config.json", R"({"add_bos_token": false})");
  EXPECT_EQ(folder.open().encode(""), Tokens{2});
}

TEST(Folder, RefusesByName) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Rot13"}]}})",
       "normalizer.normalizers[0].type"},
      {R"({"pre_tokenizer": {"type": "UnicodeScripts"}})", "UnicodeScripts"},
      {R"({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}})", "not closed"},
      {R"({"post_processor": {"type": "Other"}})", "post_processor.type"},
      {R"({"post_processor": {"type": "BertProcessing", "cls": ["x", 9999]}})", "post_processor.cls[1]"},
      {R"({"post_processor": {"type": "TemplateProcessing", "single": []}})", "the text A"},
      {R"({"decoder": {"type": "CTC"}})", "CTC"},
      {R"({"model": {"type": "WordLevel"}})", "WordLevel"},
      {R"({"model": {"dropout": 0.1}})", "model.dropout"},
      {R"({"model": {"end_of_word_suffix": "</w>"}})", "model.end_of_word_suffix"},
      {R"({"model": {"merges": ["no such"]}})", "model.merges[0]"},
      {R"({"model": {"vocab": {"a": -1}}})", "model.vocab.a"},
      {R"({"model": {"vocab": {"a": 0, "b": 0}}})", "both have the id 0"},
      {R"({"model": {"vocab": null}})", "model.vocab"},
      {R"({"added_tokens": [{"id": 4000000000, "content": "x"}]})", "added_tokens[0].id"},
      {R"({"added_tokens": [{"id": 1, "content": 5}]})", "added_tokens[0].content must be a string"},
      {R"({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "//////8="}})", "character map"},
  };
  for (const auto& [changes, mention] : cases) {
    const TokenizerFolder folder("bytes", changes);
    EXPECT_THAT(error_of([&] { folder.open(); }), Mentions("tokenizer.json: ", mention));
  }
  const TempFolder empty;
  EXPECT_THAT(error_of([&] { return Tokenizer(folder_at(empty)); }), Mentions("tokenizer.json"));
}

TEST(Folder, StopsANormalizerThatExplodes) {
  const Json doubling = {{"type", "Replace"}, {"pattern", {{"String", "a"}}}, {"content", "aa"}};
  const Json changes = {{"normalizer", {{"type", "Sequence"}, {"normalizers", Json(60, doubling)}}}};
  const Tokenizer tokenizer = TokenizerFolder("bytes", changes).open();
  EXPECT_THAT(error_of<LimitError>([&] { tokenizer.encode("a"); }), Mentions("times longer"));
}

}  // namespace
}  // namespace suri::testing
