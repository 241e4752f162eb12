#include "engine/image_prompt.h"

#include <nlohmann/json.hpp>

#include "engine/landmarks.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/vocabulary.h"

namespace suri::testing {
namespace {

// A picture has a tile of `height` tokens for each of its `width` columns.
class ColumnVision final : public Vision {
 public:
  const Program& program() const override { throw std::logic_error("it only lays out"); }
  Capacity capacity() const override { return {}; }
  int width() const override { return 1; }
  bool is_bidirectional() const override { return false; }
  int most_tile_tokens() const override { return 100; }
  std::string placeholder() const override { return "<pic>"; }
  void encode(Executor&, const Tile&, std::span<float>, const std::function<bool()>&) const override {}

  std::vector<ImagePiece> lay_out(const Image& image) const override {
    if (image.width == 0) throw ArgumentError("too thin");
    const auto tile = std::make_shared<Tile>(Tile{.tokens = image.height, .digest = 1});
    std::vector<ImagePiece> pieces(image.width, {"\n<row>", tile});
    pieces.push_back({"a\n"});
    return pieces;
  }
};

PromptImages images_of(const std::vector<Image>& images) {
  return {images.size(), [images](size_t index) { return images[index]; }};
}

// With `stand_in` for each token of a picture.
std::vector<Token> with_stand_in(std::vector<Token> prompt, Token stand_in) {
  std::ranges::replace_if(prompt, is_image_token, stand_in);
  return prompt;
}

void expect_tokens_of_the_whole_text(const Tokenizer& tokenizer, const std::string& control) {
  const Request request = marked_request("##One\n##two ## three", "##", tokenizer, ColumnVision(),
                                         images_of({{1, 2}, {2, 1}, {1, 1}}));
  const std::string whole =
      fmt::format("\n<row>{0}{0}a\nOne\n\n<row>{0}\n<row>{0}a\ntwo \n<row>{0}a\n three", control);
  EXPECT_EQ(with_stand_in(request.prompt, tokenizer.find(control).value()), encode_chat({whole}, tokenizer));
  EXPECT_EQ(request.tiles.size(), 4U);
}

TEST(ImagePrompt, HasTheTokensOfTheWholeText) {
  for (const bool leading_space : {false, true})
    expect_tokens_of_the_whole_text(tokenizer_with({"<image>", "<row>"}, {"\n\n", "a\n", "▁"}, leading_space),
                                    "<image>");
}

TEST(ImagePrompt, OnlyTheFirstWordGetsASpaceWhereTheTokenizerSaysSo) {
  Json vocabulary = {{"<image>", 0}, {"▁", 1}};
  for (const char letter : std::string_view("<>\nOaehnortw"))
    vocabulary[std::string(1, letter)] = int{letter};
  Json file =
      Json::parse(R"({"added_tokens": [{"id": 0, "content": "<image>", "special": true, "normalized": false}],
      "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false},
      "model": {"type": "BPE", "merges": []}})");
  file["model"]["vocab"] = vocabulary;
  const TempFolder folder;
  folder.write("tokenizer.json", file.dump());
  Checkpoint checkpoint;
  checkpoint.format = CheckpointFormat::kHuggingFace;
  checkpoint.path = folder.path();
  expect_tokens_of_the_whole_text(Tokenizer(checkpoint), "<image>");
}

TEST(ImagePrompt, KeepsTypedTokensAsTextAndFindsTheMessages) {
  const Tokenizer tokenizer = tokenizer_with({"<row>"});  // it has no token for pictures
  const ChatFormat format(
      ChatTemplate("{% for m in messages %}[{{ '' + m.content }}]{% endfor %}reply:", "test"), tokenizer);
  const PreparedChat chat =
      format.prepare(Json::parse(R"({"messages": [{"role": "system", "content": "Be-of-use."},
      {"role": "user", "content": [{"type": "image_url", "image_url": "a"}, "<row><pic>", {"type": "image_url", "image_url": "b"}]}]})"),
                     {.image_placeholder = "<pic>"});
  const Request request = chat_request(chat, tokenizer, ColumnVision(), images_of({{1, 20}, {1, 30}}));
  std::string shown;
  for (const Token token : request.prompt)
    shown += is_image_token(token) ? "*" : token == 1 ? "R" : tokenizer.piece(token);
  EXPECT_EQ(shown, "[Be-of-use.][\nR" + std::string(20, '*') + "a\n<row><pic>\nR" + std::string(30, '*') +
                       "a\n]reply:");
  // The message starts before its first picture and ends after its last.
  EXPECT_EQ(request.boundaries, (std::vector{12, 80}));
  EXPECT_EQ(find_landmarks(request, tokenizer), (std::set{12, 79, 80, 87}));
  EXPECT_EQ(request.syntax, chat.syntax);
  EXPECT_THAT(error_of([&] { chat_request(chat, tokenizer); }), Mentions("messages[1].content[0]"));
  EXPECT_THAT(error_of([&] {
                chat_request(chat, tokenizer, ColumnVision(), images_of({{1, 1}, {0, 1}}));
              }),
              Mentions("messages[1].content[2].image_url: too thin"));
}

TEST(ImagePrompt, HasNoLandmarkInsideATile) {
  const Tokenizer tokenizer = tokenizer_with({"<row>"});
  const Request request = marked_request("Look#", "#", tokenizer, ColumnVision(), images_of({{1, 300}}));
  EXPECT_EQ(find_landmarks(request, tokenizer), (std::set{6, 306, 307}));
}

TEST(ImagePrompt, FailsBeforeItDecodesInVain) {
  const Tokenizer tokenizer = tokenizer_with({"<row>"});
  int decoded = 0;
  const auto decode = [&](size_t) {
    ++decoded;
    return Image{1, 60};
  };
  const auto error = [&](std::string_view text) {
    return error_of([&] { marked_request(text, "#", tokenizer, ColumnVision(), {4, decode, 100}); });
  };
  EXPECT_THAT(error("#####"), Mentions("5 of the marker '#'", "4 pictures"));
  EXPECT_EQ(decoded, 0);
  EXPECT_THAT(error("####"), Mentions("2 of its 4 pictures", "context of 100"));
  EXPECT_EQ(decoded, 2);
}

}  // namespace
}  // namespace suri::testing
