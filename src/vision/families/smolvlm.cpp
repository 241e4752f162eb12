// SmolVLM and Idefics3: a picture is cut into tiles, which a small view of the whole follows. SigLIP reads
// each, and one matrix makes a token of a square of patches.
#include "vision/family.h"

namespace suri {
namespace {

constexpr int kUsualTilesAlong = 4;
constexpr int kMaxTilesAlong = 16;
constexpr int kMaxSplitSide = 4096;  // pixels; transformers goes no further

struct Extent {
  int width = 0;
  int height = 0;
};

// The longer side becomes `longer`, and the other follows as in transformers: in doubles, rounded down.
Extent with_longer_side(Extent size, int longer) {
  const double ratio = static_cast<double>(size.width) / size.height;
  return size.width >= size.height ? Extent{longer, static_cast<int>(longer / ratio)}
                                   : Extent{static_cast<int>(longer * ratio), longer};
}

struct Splitter {
  int side = 0;  // of a tile
  int longest = 0;
  int most_tiles = 0;  // with the view of the whole
  Resampling how = Resampling::kLanczos;

  static Extent scaled(const Image& image, int longer) {
    Extent size = with_longer_side({image.width, image.height}, longer);
    int& shorter = image.width >= image.height ? size.height : size.width;
    shorter = std::max(shorter + shorter % 2, 1);
    if (longer > kMaxSplitSide) size = with_longer_side(size, kMaxSplitSide);
    return {std::max(size.width, 1), std::max(size.height, 1)};
  }

  Extent grid(Extent size) const {
    const Extent whole = with_longer_side(size, round_up(std::max(size.width, size.height), side));
    return {std::max(divide_up(whole.width, side), 1), std::max(divide_up(whole.height, side), 1)};
  }

  std::vector<Cut> operator()(const Image& given) const {
    int longer = longest;
    const auto tiles_of = [&](Extent tiles) { return tiles.width * tiles.height + 1; };
    while (most_tiles > 1 && longer > side && tiles_of(grid(scaled(given, longer))) > most_tiles)
      longer = (longer - 1) / side * side;
    const Extent size = scaled(given, longer);
    const Extent tiles = most_tiles > 1 ? grid(size) : Extent{1, 1};
    Image image =
        resize(resize(given, size.width, size.height, how), tiles.width * side, tiles.height * side, how);

    const std::string mark = "<fake_token_around_image>";
    std::vector<Cut> cuts;
    std::string breaks;
    if (tiles.width * tiles.height > 1) {
      for (int row = 0; row < tiles.height; ++row) {
        for (int column = 0; column < tiles.width; ++column) {
          cuts.push_back({fmt::format("{}{}<row_{}_col_{}>", row > 0 && column == 0 ? "\n" : "", mark,
                                      row + 1, column + 1),
                          crop(image, column * side, row * side, side, side)});
        }
      }
      breaks = "\n\n";
      image = resize(image, side, side, how);
    }
    cuts.push_back({breaks + mark + "<global-img>", std::move(image)});
    cuts.push_back({mark});
    return cuts;
  }
};

void smolvlm_vision(EncoderBuilder& encoder) {
  const Settings& settings = encoder.settings();
  encoder.merge_patches(settings.count("projector.scale_factor"));
  const int side = encoder.use_square_tiles();
  encoder.refuse_other_token_counts();
  encoder.end_encoder({{encoder.transform_all(encoder.embed_patches())}});
  encoder.end_projector({{encoder.linear("mm.model.fc", encoder.merged(), kAnySize)}});

  const int longest = settings.count("preproc_image_size", kUsualTilesAlong * side);
  if (longest > kMaxTilesAlong * side) {
    throw LimitError("{} is {}, over the limit of {} tiles of {} pixels",
                     settings.full_key("preproc_image_size"), longest, kMaxTilesAlong, side);
  }
  const int most_tokens = encoder.wanted().most_tokens;
  const int most_tiles = most_tokens > 0 ? most_tokens / encoder.recipe.most_tile_tokens : INT32_MAX;
  encoder.recipe.placeholder = "<image>";
  encoder.recipe.cut = Splitter{side, longest, settings.flag("image_splitting", true) ? most_tiles : 1,
                                encoder.resampling(Resampling::kLanczos)};
}

void import_smolvlm_vision(TowerImporter& hf) {
  constexpr TowerDefaults kTower{.width = 1152, .heads = 16, .patch_size = 32};
  hf.import_clip_tower(kTower);
  hf.set("projector.scale_factor", hf.count("scale_factor", 2));
  hf.rename("connector.modality_projection.proj", "mm.model.fc");

  const Importer& steps = hf.processor();
  const int64_t side = hf.count("vision_config.image_size", kTower.image_size);
  hf.import_pixel_steps(Normalisation::kHalves);
  hf.require_of_processor("max_image_size.longest_edge", side);
  if (steps.config().contains("size.height")) steps.refuse("size.height");
  hf.set("preproc_image_size", steps.count("size.longest_edge", kUsualTilesAlong * side));
  if (!steps.config().get("do_image_splitting", true)) hf.set("image_splitting", false);
}

}  // namespace

extern const VisionFamily kSmolVlmVision = {
    "idefics3", smolvlm_vision, {"idefics3", "smolvlm"}, import_smolvlm_vision};

}  // namespace suri
