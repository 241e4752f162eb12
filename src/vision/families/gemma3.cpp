// Gemma 3: SigLIP on the picture squeezed into a square. A token is the mean of a square of patches, and sees
// the picture's other tokens in the language model too.
#include <cmath>

#include "models/import/common.h"
#include "vision/family.h"

namespace suri {
namespace {

// The matrix is stored with a row for each input. The language model scales its embeddings by the root of
// their width, but not those of pictures, so that is undone beforehand.
Value gemma3_projection(EncoderBuilder& encoder, Value x) {
  Tensor stored = encoder.tensor("mm.input_projection.weight", {kAnySize, x.width()});
  if (type_info(stored.type).block_size > 1) stored = convert(stored, TensorType::kF32);
  x = encoder.graph().add(op::MatMul{encoder.graph().add_weight(transpose(stored))}, {x});
  return x * (1 / std::sqrt(static_cast<float>(x.width())));
}

void gemma3_vision(EncoderBuilder& encoder) {
  encoder.require_language_model("gemma3");
  encoder.merge_patches(encoder.settings().count("projector.scale_factor", 4));
  encoder.recipe.pools = true;
  const int side = encoder.use_square_tiles();
  encoder.refuse_other_token_counts();
  encoder.end_encoder({{encoder.transform_all(encoder.embed_patches())}});
  const Value x = encoder.merged();
  const op::Norm norm{.size = x.width(),
                      .epsilon = encoder.settings().number("attention.layer_norm_epsilon"),
                      .gain = encoder.weight("mm.soft_emb_norm.weight", {x.width()})};
  encoder.end_projector({{gemma3_projection(encoder, encoder.graph().add(norm, {x}))}});

  encoder.recipe.is_bidirectional = true;
  encoder.recipe.placeholder = "<start_of_image>";
  encoder.recipe.cut = [side, how = encoder.resampling(Resampling::kBilinear)](const Image& image) {
    return std::vector<Cut>{{"\n\n<start_of_image>", resize(image, side, side, how)}, {"<end_of_image>\n\n"}};
  };
}

void import_gemma3_vision(TowerImporter& hf) {
  hf.require("vision_config.model_type", "siglip_vision_model");
  constexpr TowerDefaults kSiglip;
  hf.import_clip_tower(kSiglip);
  const int64_t side = hf.count("vision_config.image_size", kSiglip.image_size);
  const int64_t patches = side / hf.count("vision_config.patch_size", kSiglip.patch_size);
  const int64_t tokens = hf.count("mm_tokens_per_image", 256);
  const int64_t tokens_along = std::lround(std::sqrt(static_cast<double>(tokens)));
  if (tokens_along * tokens_along != tokens || patches % tokens_along != 0) hf.refuse("mm_tokens_per_image");
  hf.set("projector.scale_factor", patches / tokens_along);
  hf.rename("multi_modal_projector.mm_input_projection_weight", "mm.input_projection.weight");
  hf.rename("multi_modal_projector.mm_soft_emb_norm", "mm.soft_emb_norm");
  add_one_to_gains(hf, {"mm.soft_emb_norm"});

  hf.import_pixel_steps(Normalisation::kHalves);
  hf.processor().require("do_pan_and_scan", false);
  for (const char* key : {"size.height", "size.width"}) hf.require_of_processor(key, side);
}

}  // namespace

extern const VisionFamily kGemma3Vision = {"gemma3", gemma3_vision, {"gemma3"}, import_gemma3_vision};

}  // namespace suri
