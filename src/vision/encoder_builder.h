#pragma once

#include "models/model_builder.h"
#include "vision/recipe.h"
#include "vision/vision.h"

namespace suri {

inline constexpr std::string_view kVisionKeys = "clip.vision";  // the prefix of an encoder's settings
inline constexpr std::string_view kResampleKey = "resample";    // not GGUF's own; it holds Pillow's number

// What a family's function is given. It records the two passes, and fills in the recipe.
class EncoderBuilder : public ModelBuilder {
 public:
  // Without a `language` model, nothing is checked against one.
  EncoderBuilder(const Checkpoint& projector, const Metadata& keys, const VisionOptions& options,
                 const Model* language);

  const VisionOptions& wanted() const { return wanted_; }
  void require_language_model(std::string_view architecture) const;

  Resampling resampling(Resampling usual) const;

  // Sets how many patches lie along a token's side, and checks the size of the largest tile.
  void merge_patches(int merge);
  void limit_tiles(int most_tokens);

  // For tiles of one size, whose side in pixels it returns.
  int use_square_tiles();

  // For pictures that always become one such tile: refuses limits on their tokens that it cannot keep.
  void refuse_other_token_counts() const;

  // With the rows of v.position_embd if it `learns_places`; with v.class_embd and v.pre_ln if it has them.
  Value embed_patches(bool learns_places = true);

  // A layer of a vision transformer. With `turns`, it rotates its queries and keys.
  Value transform(const Layer& layer, Value x, const op::RopeAngles* turns = nullptr);

  // All of them, and then v.post_ln if there is one.
  Value transform_all(Value x);

  // Ends the first pass. In the second, `merged` gives each of these states for a token's patches.
  void end_encoder(std::span<const Value> states);
  Value merged(int tap = 0);

  // first(x), an exact GELU, and second.
  Value two_layers(std::string_view first, std::string_view second, Value x);

  // Ends the second pass, with the parts of a token's row.
  void end_projector(std::span<const Value> parts);

  Recipe recipe;

 private:
  Value project_patches(const std::string& name, Value patches, WeightId bias);
  Value feed_forward(const Layer& layer, Value x) const;
  void read_places();

  const Metadata& keys_;
  const VisionOptions& wanted_;
  const Model* language_;
  int width_;
};

}  // namespace suri
