#include "vision/patch_encoder.h"

#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "vision/patches.h"

namespace suri {
namespace {

// One range in which every row sees all the others, and gives output.
void run_all_rows(Executor& executor, Step step, std::span<float> output) {
  std::vector<PageId> pages(divide_up(step.size(), kPageRows));
  std::iota(pages.begin(), pages.end(), 0);
  std::vector<int> outputs(step.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  const Range range{.count = step.size(), .bidirectional = true, .pages = {&pages, 1}};
  step.embedding_width = static_cast<int>(step.embeddings.size() / step.size());
  step.ranges = {&range, 1};
  step.outputs = outputs;
  executor.run(step, output);
}

class PatchEncoder final : public Vision {
 public:
  PatchEncoder(Program program, Recipe recipe, uint64_t identity)
      : program_(std::move(program)), recipe_(std::move(recipe)), identity_(identity) {}

  const Program& program() const override { return program_; }

  Capacity capacity() const override {
    const int rows = recipe_.most_tile_tokens * recipe_.merge * recipe_.merge + recipe_.leading_rows();
    return {.tokens = rows, .context = rows, .pages = {divide_up(rows, kPageRows)}};
  }

  int width() const override { return program_.passes.at(PassId::kProject).output_width(); }
  bool is_bidirectional() const override { return recipe_.is_bidirectional; }
  int most_tile_tokens() const override { return recipe_.most_tile_tokens; }
  std::string placeholder() const override { return recipe_.placeholder; }

  std::vector<ImagePiece> lay_out(const Image& image) const override {
    if (!image.is_outline() || image.width < 1 || image.height < 1) check_pixels(image);
    std::vector<ImagePiece> pieces;
    for (Cut& cut : recipe_.cut(image))
      pieces.push_back(
          {std::move(cut.text), cut.pixels.width == 0 ? nullptr : tile_of(std::move(cut.pixels))});
    return pieces;
  }

  void encode(Executor& executor, const Tile& tile, std::span<float> rows,
              const std::function<bool()>& is_abandoned) const override {
    check_pixels(tile.pixels);
    if (tile.tokens < 1 || tile.tokens > most_tile_tokens() || tile.tokens != tokens_of(tile.pixels))
      throw ArgumentError("a tile of {} tokens was not laid out by this encoder", tile.tokens);
    if (rows.size() < static_cast<size_t>(tile.tokens) * width())
      throw ArgumentError("{} floats cannot hold {} rows of {}", rows.size(), tile.tokens, width());

    const std::vector<Position> positions = patch_positions(recipe_, tile.pixels);
    const int state_width = program_.passes.at(PassId::kHidden).output_width();
    std::vector<float> states(positions.size() * state_width);
    run_all_rows(executor,
                 {.pass = PassId::kHidden,
                  .embeddings = place_embeddings(recipe_, tile.pixels, positions),
                  .hidden = patch_values(recipe_, tile.pixels, positions),
                  .positions = positions,
                  .is_abandoned = is_abandoned},
                 states);
    if (is_abandoned && is_abandoned()) return;
    run_all_rows(executor,
                 {.pass = PassId::kProject,
                  .embeddings = regroup_patches(recipe_, states, state_width / recipe_.taps),
                  .positions = std::span(positions).first(tile.tokens),
                  .is_abandoned = is_abandoned},
                 rows);
  }

 private:
  static void check_pixels(const Image& image) {
    if (image.width < 1 || image.height < 1 || image.rgb.size() != size_t{3} * image.width * image.height) {
      throw ArgumentError("{} bytes are not a picture of {} by {} pixels", image.rgb.size(), image.width,
                          image.height);
    }
  }

  int tokens_of(const Image& pixels) const {
    return (pixels.width / recipe_.token_side()) * (pixels.height / recipe_.token_side());
  }

  std::shared_ptr<const Tile> tile_of(Image pixels) const {
    const uint64_t parts[] = {identity_, static_cast<uint64_t>(pixels.width),
                              hash_bytes(pixels.rgb.data(), pixels.rgb.size())};
    Tile tile{.tokens = tokens_of(pixels),
              .columns = recipe_.has_axes ? pixels.width / recipe_.token_side() : 0,
              .digest = hash_bytes(parts, sizeof parts)};
    tile.pixels = std::move(pixels);
    return std::make_shared<const Tile>(std::move(tile));
  }

  Program program_;
  Recipe recipe_;
  uint64_t identity_;
};

}  // namespace

std::shared_ptr<const Vision> make_patch_encoder(Program program, Recipe recipe, uint64_t identity) {
  return std::make_shared<PatchEncoder>(std::move(program), std::move(recipe), identity);
}

}  // namespace suri
