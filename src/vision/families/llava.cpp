// LLaVA 1.5: CLIP up to its last layer but one, and two layers that make a token of each patch.
#include "vision/family.h"

namespace suri {
namespace {

constexpr std::string_view kFramingKey = "image_aspect_ratio";

// A file holds only the layers that count, unless it names the last.
void skip_later_layers(EncoderBuilder& encoder, Layers& layers) {
  const std::vector<int64_t>* read = encoder.settings().integers("feature_layer");
  if (read == nullptr || read->empty()) return;
  if (read->size() > 1 || read->front() < 1 || read->front() > std::ssize(layers)) {
    throw UnsupportedError("{} must name one of the {} layers", encoder.settings().full_key("feature_layer"),
                           layers.size());
  }
  layers.keep_first(read->front());
}

// LLaVA's own code pads a picture with the mean colour, and transformers' cuts out its middle.
bool pads_pictures(const Settings& settings) {
  const auto framing = settings.find<std::string>(kFramingKey).value_or("pad");
  const auto merging = settings.find<std::string>("mm_patch_merge_type").value_or("flat");
  const std::vector<int64_t>* grids = settings.integers("image_grid_pinpoints");
  if (merging != "flat" || (grids != nullptr && !grids->empty())) {
    throw UnsupportedError(
        "{}, the tiles of LLaVA 1.6, is not supported",
        settings.full_key(merging != "flat" ? "mm_patch_merge_type" : "image_grid_pinpoints"));
  }
  if (framing != "pad" && framing != "crop")
    throw UnsupportedError("{} = {} is not supported", settings.full_key(kFramingKey), quote(framing));
  return framing == "pad";
}

void llava_vision(EncoderBuilder& encoder) {
  // Other towers under this type were converted with differing ideas of which layer is the last.
  if (!encoder.has_tensor("v.class_embd"))
    throw UnsupportedError(
        "an 'mlp' projector is supported only on CLIP, but there is no tensor 'v.class_embd'");
  const bool pads = pads_pictures(encoder.settings());
  const int side = encoder.use_square_tiles();
  encoder.refuse_other_token_counts();
  Layers layers = encoder.layers("v.blk");
  skip_later_layers(encoder, layers);
  Value x = encoder.embed_patches();
  for (const Layer& layer : layers) x = encoder.transform(layer, x);
  encoder.end_encoder({{encoder.has("v.post_ln") ? encoder.layer_norm("v.post_ln", x) : x}});
  encoder.end_projector({{encoder.two_layers("mm.0", "mm.2", encoder.merged())}});

  std::array<uint8_t, 3> grey{};
  for (size_t channel = 0; channel < grey.size(); ++channel)
    grey[channel] = static_cast<uint8_t>(std::clamp(encoder.recipe.mean[channel], 0.0F, 1.0F) * 255);
  encoder.recipe.placeholder = "<image>";
  encoder.recipe.cut = [=, how = encoder.resampling(Resampling::kBicubic)](const Image& image) {
    return std::vector<Cut>{
        {"", pads ? fit_in_square(image, side, grey, how) : fill_square(image, side, how)}};
  };
}

void import_llava_framing(TowerImporter& hf, int64_t side) {
  const Metadata& steps = hf.processor().config();
  hf.processor().require("do_center_crop", true);
  for (const char* key : {"size.height", "size.width", "size.longest_edge"}) {
    if (steps.contains(key)) hf.processor().refuse(key);
  }
  for (const char* key : {"size", "size.shortest_edge", "crop_size", "crop_size.height", "crop_size.width"})
    hf.require_of_processor(key, side);
  const bool pads = steps.get("do_pad", false) &&
                    steps.get<std::string>("image_processor_type", "").starts_with("LlavaImageProcessor");
  hf.set(kFramingKey, pads ? "pad" : "crop");
}

void import_llava_vision(TowerImporter& hf) {
  hf.require("vision_config.model_type", "clip_vision_model");
  hf.require("vision_feature_select_strategy", "default");
  hf.require("projector_hidden_act", "gelu");
  constexpr TowerDefaults kClip{.patch_size = 32, .epsilon = 1e-5, .activation = "quick_gelu"};
  const int64_t stored =
      std::min<int64_t>(hf.count("vision_config.num_hidden_layers", kClip.layers), kMaxLayers);
  if (std::get_if<std::vector<int64_t>>(hf.config().find_value("vision_feature_layer")) != nullptr)
    hf.refuse("vision_feature_layer");
  const auto chosen = hf.config().get<int64_t>("vision_feature_layer", -2);
  const int64_t used = chosen < 0 ? stored + 1 + chosen : chosen;
  if (used < 1 || used > stored) hf.refuse("vision_feature_layer");
  for (int64_t layer = used; layer < stored; ++layer) hf.drop(fmt::format("encoder.layers.{}.", layer));
  hf.drop("post_layernorm.");

  hf.import_clip_tower(kClip);
  hf.set("block_count", used);
  hf.set("feature_layer", std::vector{used});  // without it, llama.cpp leaves out one more
  hf.set_whole("clip.has_llava_projector", true);
  hf.rename("multi_modal_projector.linear_1", "mm.0");
  hf.rename("multi_modal_projector.linear_2", "mm.2");
  hf.import_pixel_steps(Normalisation::kClip);
  import_llava_framing(hf, hf.count("vision_config.image_size", kClip.image_size));
}

}  // namespace

extern const VisionFamily kLlavaVision = {"mlp", llava_vision, {"llava"}, import_llava_vision};

}  // namespace suri
