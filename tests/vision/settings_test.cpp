// Limits on tokens, the files of other converters, and what is refused.
#include <rapidcheck.h>

#include "support/errors.h"
#include "vision/projector.h"
#include "vision/seeing.h"

namespace suri::testing {
namespace {

std::shared_ptr<const Vision> vision_of(const std::string& name, const VisionOptions& options = {}) {
  const Checkpoint folder = seeing_folder(name);
  return build_vision(folder, build_model(folder), options);
}

int picture_tokens(const Vision& vision, int width, int height) {
  int tokens = 0;
  for (const auto& tile : tiles_of(vision, {plain_picture(width, height)})) tokens += tile->tokens;
  return tokens;
}

// Of the family's projector with one key set.
std::string refusal_of_key(const std::string& name, const std::string& key, const MetaValue& value) {
  const Checkpoint folder = seeing_folder(name);
  Checkpoint projector = export_projector(folder);
  projector.metadata.set(key, value);
  return error_of([&] { build_vision(projector, build_model(folder)); });
}

// A copy of a fixture with one more entry at the end of a JSON file, or without that file.
Checkpoint edited_folder(const TempFolder& copy, const std::string& name, const std::string& file,
                         const std::string& entry) {
  std::filesystem::copy(fixture("vision/" + name), copy.path());
  const std::string text = read_file(copy.path() / file);
  std::filesystem::remove(copy.path() / file);
  if (!entry.empty()) copy.write(file, text.substr(0, text.rfind('}')) + "," + entry + "}");
  return open_checkpoint(copy.path());
}

TEST(VisionLimits, NoPictureHasMoreTokensThanAskedFor) {
  for (const std::string name : {"qwen2vl", "smolvlm"}) {
    const Checkpoint folder = seeing_folder(name);
    const Model model = build_model(folder);
    const bool takes_any_size = name == "qwen2vl";
    EXPECT_TRUE(rc::check([&] {
      const int most = *rc::gen::inRange(takes_any_size ? 1 : 4, 50);
      const int least = takes_any_size ? *rc::gen::inRange(0, most + 1) : 0;
      const int tokens = picture_tokens(*build_vision(folder, model, {least, most}),
                                        *rc::gen::inRange(1, 400), *rc::gen::inRange(1, 400));
      RC_ASSERT(tokens >= 1 && tokens <= most);
    }));
  }
}

TEST(VisionLimits, ReplaceTheModelsOwn) {
  EXPECT_EQ(picture_tokens(*vision_of("qwen2vl"), 160, 160), 36);
  EXPECT_EQ(picture_tokens(*vision_of("qwen2vl", {.most_tokens = 400}), 160, 160), 400);
  EXPECT_EQ(picture_tokens(*vision_of("qwen2vl", {.least_tokens = 100}), 16, 16), 100);
  EXPECT_EQ(picture_tokens(*vision_of("smolvlm"), 50, 50), 4 * 10);
  EXPECT_EQ(picture_tokens(*vision_of("smolvlm", {.most_tokens = 39}), 50, 50), 4 * 5);
  EXPECT_EQ(picture_tokens(*vision_of("smolvlm", {.most_tokens = 19}), 50, 50), 4);
}

TEST(VisionLimits, AreRefusedWhereTheyCannotBeKept) {
  EXPECT_EQ(vision_of("gemma3", {9, 9})->most_tile_tokens(), 9);
  EXPECT_THAT(error_of([] { vision_of("gemma3", {.most_tokens = 8}); }),
              Mentions("9 tokens", "maximum of 8"));
  EXPECT_THAT(error_of([] { vision_of("llava", {.least_tokens = 37}); }), Mentions("minimum of 37"));
  EXPECT_THAT(error_of([] { vision_of("qwen2vl", {5, 4}); }), Mentions("between 0 and 4, not 5"));
  EXPECT_THAT(error_of([] { vision_of("qwen2vl", {.most_tokens = -1}); }), Mentions("0 or more"));
  EXPECT_THAT(error_of([] { vision_of("qwen2vl", {.most_tokens = INT32_MAX}); }), Mentions("limit of 16384"));
}

TEST(VisionLimits, AQwenStopsAtWhatACpuReadsInTime) {
  const TempFolder copy;
  const Checkpoint folder =
      edited_folder(copy, "qwen2vl", "preprocessor_config.json", R"("max_pixels": 12845056)");
  EXPECT_EQ(build_vision(folder, build_model(folder))->most_tile_tokens(), 1280);
}

// LLaVA's files name no type and no last layer, have ffn_up and ffn_down swapped, and mean padding.
TEST(VisionFiles, ReadsThoseOfTheFirstConverter) {
  const Checkpoint folder = seeing_folder("llava");
  const Model model = build_model(folder);
  Checkpoint old = with_tensors(export_projector(folder), [](Tensor& tensor) {
    const std::string down = replaced(tensor.name, "ffn_up", "ffn_down");
    tensor.name = down != tensor.name ? down : replaced(tensor.name, "ffn_down", "ffn_up");
  });
  for (const char* key : {"clip.projector_type", "clip.vision.feature_layer"}) old.metadata.erase(key);
  old.metadata.set("clip.use_gelu", false);
  EXPECT_EQ(encode_pictures(*build_vision(old, model)), encode_pictures(*build_vision(folder, model)));

  old.metadata.erase("clip.vision.image_aspect_ratio");
  const Image padded = tiles_of(*build_vision(old, model), {plain_picture(24, 8)})[0]->pixels;
  const auto first_pixel = [&](ptrdiff_t row) {
    return std::vector<int>(padded.rgb.begin() + row * 72, padded.rgb.begin() + row * 72 + 3);
  };
  for (const int row : {0, 7, 16, 23}) EXPECT_EQ(first_pixel(row), (std::vector{122, 116, 104}));
  for (const int row : {8, 15}) EXPECT_EQ(first_pixel(row), (std::vector{7, 7, 7}));
  EXPECT_EQ(picture_tokens(*build_vision(old, model), 100000, 1), 36);
}

TEST(VisionFiles, PassesOverTheDummyTableOfAnOldQwen2) {
  const Checkpoint folder = seeing_folder("qwen2vl");
  const Model model = build_model(folder);
  Checkpoint old = export_projector(folder);
  old.add(tensor_from_floats("v.position_embd.weight", {10, 10}, std::vector<float>(100)));
  EXPECT_EQ(encode_pictures(*build_vision(old, model)), encode_pictures(*build_vision(folder, model)));
}

TEST(VisionFiles, RefusesWhatIsUnknownOrTooLarge) {
  EXPECT_THAT(refusal_of_key("gemma3", "clip.projector_type", "pixtral"), Mentions("'pixtral'", "idefics3"));
  EXPECT_THAT(refusal_of_key("llava", "clip.vision.image_grid_pinpoints", std::vector<int64_t>{24, 48}),
              Mentions("image_grid_pinpoints", "not supported"));
  EXPECT_THAT(refusal_of_key("llava", "clip.vision.feature_layer", std::vector<int64_t>{1, 2}),
              Mentions("feature_layer"));
  EXPECT_THAT(refusal_of_key("llava", "clip.vision.image_std", std::vector{1.0, 0.0, 1.0}),
              Mentions("image_std"));
  EXPECT_THAT(refusal_of_key("llava", "clip.vision.resample", 0), Mentions("resample = 0"));
  EXPECT_THAT(refusal_of_key("smolvlm", "clip.vision.preproc_image_size", 100000),
              Mentions("limit of 16 tiles"));
  EXPECT_THAT(refusal_of_key("smolvlm", "clip.vision.projector.scale_factor", 4), Mentions("whole tokens"));
  EXPECT_THAT(refusal_of_key("gemma3", "clip.vision.block_count", 1), Mentions("vision/gemma3", "v.blk.1."));
}

TEST(VisionFiles, NoSizeInAKeyDoesMoreHarmThanAnError) {
  for (const std::string name : {"llava", "smolvlm", "gemma3", "qwen2vl", "qwen3vl"}) {
    const Checkpoint folder = seeing_folder(name);
    const Model model = build_model(folder);
    const Checkpoint intact = export_projector(folder);
    int refused = 0;
    for (const auto& [key, value] : intact.metadata.entries()) {
      if (!std::holds_alternative<int64_t>(value)) continue;
      for (const int64_t size : {int64_t{-1}, int64_t{0}, int64_t{1}, int64_t{1} << 24, INT64_MAX}) {
        Checkpoint damaged = intact;
        damaged.metadata.set(key, size);
        try {
          const std::shared_ptr<const Vision> vision = build_vision(damaged, model);
          EXPECT_LE(tiles_of(*vision, {plain_picture(40, 9)})[0]->tokens, vision->most_tile_tokens()) << key;
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, 20) << name;
  }
}

TEST(VisionFit, AProjectorOfAnotherModelIsRefused) {
  const auto refusal = [](const std::string& projector, const std::string& model) {
    const Model other = build_model(open_checkpoint(fixture(model)));
    return error_of<ArgumentError>([&] { build_vision(seeing_folder(projector), other); });
  };
  EXPECT_THAT(refusal("qwen3vl", "vision/qwen35"), Mentions("2 deepstack layers", "takes 0"));
  EXPECT_THAT(refusal("qwen2vl", "vision/llava"), Mentions("three axes"));
  EXPECT_THAT(refusal("gemma3", "vision/llava"), Mentions("for a gemma3 model"));
  EXPECT_THAT(refusal("llava", "models/bert"), Mentions("decoder"));

  const Checkpoint folder = seeing_folder("smolvlm");
  const Checkpoint narrow = with_tensors(export_projector(folder), [](Tensor& tensor) {
    if (tensor.name == "mm.model.fc.weight") tensor.shape[1] = 16;
  });
  const Model model = build_model(folder);
  EXPECT_THAT(error_of([&] { build_vision(narrow, model); }), Mentions("16 values", "takes 32"));
  EXPECT_THAT(error_of([&] { build_model(narrow); }), Mentions("--mmproj"));
  EXPECT_THAT(error_of([&] { build_vision(open_checkpoint(fixture("models/qwen2.gguf")), model); }),
              Mentions("qwen2.gguf", "not a vision projector"));
}

TEST(VisionFolders, ASettingThatIsNotImplementedLeavesTheTextModel) {
  const std::array<std::string, 3> cases[] = {
      {"llava", "config.json", R"("vision_feature_select_strategy": "full")"},
      {"llava", "config.json", R"("vision_feature_layer": [-2, -1])"},
      {"smolvlm", "preprocessor_config.json", R"("do_rescale": false)"},
      {"qwen2vl", "preprocessor_config.json", R"("merge_size": 3)"},
      {"gemma3", "config.json", R"("mm_tokens_per_image": 16)"}};
  for (const auto& [name, file, entry] : cases) {
    const TempFolder copy;
    const Checkpoint folder = edited_folder(copy, name, file, entry);
    const Model model = build_model(folder);
    EXPECT_THAT(error_of<UnsupportedError>([&] { build_vision(folder, model); }),
                Mentions(file, entry.substr(1, entry.find('"', 1) - 1)));
  }
}

TEST(VisionFolders, LlavasTextConfigMayLeaveOutTheSizesOfA7B) {
  Checkpoint folder = seeing_folder("llava");
  for (const std::string key :
       {"hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"})
    folder.metadata.erase("text_config." + key);
  const Metadata keys = import_folder(folder).metadata;
  EXPECT_EQ(keys.get<int>("llama.embedding_length"), 4096);
  EXPECT_EQ(keys.get<int>("llama.feed_forward_length"), 11008);
  EXPECT_EQ(keys.get<int>("llama.block_count"), 32);
}

TEST(VisionFolders, TheProcessorMayBeMissingOrSplitNothing) {
  const TempFolder without;
  const Checkpoint bare = edited_folder(without, "smolvlm", "preprocessor_config.json", "");
  EXPECT_EQ(picture_tokens(*build_vision(bare, build_model(bare)), 50, 50), 4 * 17);
  const TempFolder copy;
  const Checkpoint whole =
      edited_folder(copy, "smolvlm", "preprocessor_config.json", R"("do_image_splitting": false)");
  EXPECT_EQ(picture_tokens(*build_vision(whole, build_model(whole)), 50, 50), 4);
  EXPECT_FALSE(has_vision(open_checkpoint(fixture("models/llama"))));
}

}  // namespace
}  // namespace suri::testing
