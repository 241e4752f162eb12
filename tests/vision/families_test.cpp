// Each family against transformers, from its folder and from the files that convert writes.
#include "backends/reference/reference_backend.h"
#include "engine/engine.h"
#include "formats/tensor_views.h"
#include "vision/seeing.h"

namespace suri::testing {
namespace {

constexpr double kSumsInAnotherOrder = 1e-5;

// The chat of make_vision.py.
Request request_with_pictures(const Tokenizer& tokenizer, const Vision& vision) {
  Request request;
  std::string text = "<|im_start|>user\nIs ";
  const auto flush = [&] {
    for (const Token token : tokenizer.encode(std::exchange(text, ""))) request.prompt.push_back(token);
  };
  const char* after = " like ";
  for (const Image& image : two_pictures()) {
    for (const ImagePiece& piece : vision.lay_out(image)) {
      text += piece.text;
      if (!piece.tile) continue;
      flush();
      append_tile(request.prompt, request.tiles, piece.tile);
    }
    text += std::exchange(after, "?<|im_end|>\n<|im_start|>assistant\n");
  }
  flush();
  return request;
}

// Of the whole vocabulary, for three greedy tokens.
std::vector<float> reply_logprobs(const Checkpoint& text, const Checkpoint& projector,
                                  int step_tokens = 512) {
  const Model model = build_model(text);
  const Tokenizer tokenizer(text);
  const std::shared_ptr<const Vision> vision = build_vision(projector, model);
  Engine engine(model, tokenizer,
                {.size = 512,
                 .step_tokens = step_tokens,
                 .threads = 1,
                 .key_type = TensorType::kF32,
                 .value_type = TensorType::kF32,
                 .vision = vision});
  Request request = request_with_pictures(tokenizer, *vision);
  request.sampling.temperature = 0;
  request.max_tokens = 3;
  request.logprobs = model.vocabulary;
  const Result result = engine.generate(std::move(request)).collect()[0];
  std::vector<float> values(result.logprobs.size() * model.vocabulary);
  for (size_t step = 0; step < result.logprobs.size(); ++step) {
    for (const auto [token, logprob] : result.logprobs[step].likeliest)
      values[step * model.vocabulary + token] = logprob;
  }
  return values;
}

class EachFamily : public ::testing::TestWithParam<std::string> {
 protected:
  std::vector<float> expected(std::string_view what) const { return reference_values(GetParam(), what); }

  Checkpoint projector(TensorType type) const {
    return as_file(convert_projector(folder_, {.type = type}), files_.path() / type_info(type).name);
  }

  double error_of_rows(const Checkpoint& checkpoint) const {
    return relative_distance(encode_pictures(*build_vision(checkpoint, model_)), expected("rows"));
  }

  // The encoder's keys and values are F16, whose 11 bits leave about this much.
  void expect_reference_logprobs(const std::vector<float>& found) const {
    const std::vector<float> reference = expected("logprobs");
    ASSERT_EQ(found.size(), reference.size());
    float worst = 0;
    for (size_t i = 0; i < found.size(); ++i) worst = std::max(worst, std::abs(found[i] - reference[i]));
    EXPECT_LT(worst, 5e-3);
  }

  Checkpoint folder_ = seeing_folder(GetParam());
  Model model_ = build_model(folder_);
  std::shared_ptr<const Vision> vision_ = build_vision(folder_, model_);
  TempFolder files_;
};

INSTANTIATE_TEST_SUITE_P(Vision, EachFamily,
                         ::testing::Values("llava", "smolvlm", "gemma3", "qwen2vl", "qwen3vl", "qwen3vlmoe",
                                           "qwen35"),
                         [](const auto& test) { return test.param; });

TEST_P(EachFamily, CutsTheSamePixels) {
  std::vector<float> pixels;
  for (const auto& tile : tiles_of(*vision_, two_pictures()))
    pixels.insert(pixels.end(), tile->pixels.rgb.begin(), tile->pixels.rgb.end());
  EXPECT_TRUE(pixels == expected("pixels"));
}

TEST_P(EachFamily, LaysOutTheSameTokens) {
  std::vector<float> ids;
  for (const Token token : request_with_pictures(Tokenizer(folder_), *vision_).prompt)
    ids.push_back(static_cast<float>(std::max(token, -1)));
  EXPECT_EQ(ids, expected("ids"));
}

TEST_P(EachFamily, EncodesTheSameRows) {
  EXPECT_TRUE(has_vision(folder_));
  EXPECT_LT(error_of_rows(folder_), kSumsInAnotherOrder);
  EXPECT_LT(relative_distance(encode_pictures(*vision_, TensorType::kF32, *make_reference_backend()),
                              expected("rows")),
            kSumsInAnotherOrder);
  EXPECT_EQ(encode_pictures(*vision_), encode_pictures(*vision_, TensorType::kF32, *make_cpu_backend({3})));
}

TEST_P(EachFamily, RepliesAsTransformersDoes) {
  const std::vector<float> whole = reply_logprobs(folder_, folder_);
  expect_reference_logprobs(whole);
  EXPECT_EQ(reply_logprobs(folder_, folder_, 7), whole);
}

TEST_P(EachFamily, RepliesSoFromConvertedFiles) {
  const Checkpoint text = as_file(convert_folder(folder_, {}), files_.path() / "text.gguf");
  EXPECT_FALSE(has_vision(text));
  expect_reference_logprobs(reply_logprobs(text, projector(TensorType::kBF16)));
}

TEST_P(EachFamily, ReadsProjectorsOfEachType) {
  EXPECT_TRUE(has_vision(projector(TensorType::kF32)));
  EXPECT_LT(error_of_rows(projector(TensorType::kF32)), kSumsInAnotherOrder);
  EXPECT_LT(error_of_rows(projector(TensorType::kF16)), kSumsInAnotherOrder);  // the weights are BF16's
  const double rounded = error_of_rows(projector(TensorType::kQ8_0));
  EXPECT_GT(rounded, kSumsInAnotherOrder);
  EXPECT_LT(rounded, 0.05);  // a dozen products, each of two operands with errors of 1 in 254
}

TEST_P(EachFamily, TakesTheNamesOfEachVersionOfTransformers) {
  const auto as_in_memory = [](Tensor& tensor) {
    std::string& name = tensor.name;
    if (name.starts_with("model.layers.")) name.insert(6, "language_model.");
    name = replaced(replaced(name, "language_model.model.", "language_model."), "language_model.lm_head",
                    "lm_head");
    if (!name.starts_with("model.") && !name.starts_with("lm_head")) name.insert(0, "model.");
  };
  const auto as_published = [](Tensor& tensor) {
    tensor.name = replaced(tensor.name, "vision_tower.", "vision_tower.vision_model.");
    if (tensor.name.find("mlp.experts.") != std::string::npos) tensor = transpose(tensor);
  };
  const std::vector<float> usual = reply_logprobs(folder_, folder_);
  for (const Checkpoint& other : {with_tensors(folder_, as_in_memory), with_tensors(folder_, as_published)})
    EXPECT_EQ(reply_logprobs(other, other), usual);
}

TEST_P(EachFamily, TakesPicturesOfAnyShape) {
  const std::unique_ptr<Executor> executor =
      make_cpu_backend({})->load(vision_->program(), vision_->capacity(), {});
  for (const auto& [width, height] : {std::pair(1, 1), {1, 9000}, {9000, 2}, {24, 24}, {301, 300}}) {
    const auto tiles = tiles_of(*vision_, {plain_picture(width, height)});
    ASSERT_FALSE(tiles.empty());
    std::vector<float> rows(static_cast<size_t>(tiles[0]->tokens) * vision_->width(), NAN);
    vision_->encode(*executor, *tiles[0], rows);
    EXPECT_TRUE(std::ranges::all_of(rows, [](float value) { return std::isfinite(value); }));
  }
}

TEST_P(EachFamily, LaysOutAnOutlineAsThePicture) {
  const auto sizes_of = [&](const Image& image) {
    std::vector<std::array<int, 3>> sizes;
    for (const auto& tile : tiles_of(*vision_, {image}))
      sizes.push_back({tile->pixels.width, tile->pixels.height, tile->tokens});
    return sizes;
  };
  for (const auto& [width, height] : {std::pair(1, 1), {1, 9000}, {9000, 2}, {90, 24}, {301, 300}})
    EXPECT_EQ(sizes_of({width, height}), sizes_of(plain_picture(width, height)));
}

TEST_P(EachFamily, DigestsTellPixelsAndEncodersApart) {
  const auto digest = [&](const Checkpoint& checkpoint, uint8_t level) {
    return tiles_of(*build_vision(checkpoint, model_), {plain_picture(30, 20, level)})[0]->digest;
  };
  const Checkpoint file = projector(TensorType::kF32);
  Checkpoint other_setting = file;
  other_setting.metadata.set("clip.vision.image_mean", std::vector{0.1, 0.2, 0.3});
  const Checkpoint other_weights = with_tensors(file, [](Tensor& tensor) {
    if (tensor.name == "v.blk.1.ffn_up.weight")
      tensor = map_values(tensor, [](float value) { return value * 2; });
  });
  const Checkpoint moved =
      as_file(convert_projector(folder_, {TensorType::kF32, "other"}), files_.path() / "moved");
  EXPECT_EQ(digest(moved, 1), digest(file, 1));
  EXPECT_NE(digest(file, 2), digest(file, 1));
  EXPECT_NE(digest(other_setting, 1), digest(file, 1));
  EXPECT_NE(digest(other_weights, 1), digest(file, 1));
}

}  // namespace
}  // namespace suri::testing
