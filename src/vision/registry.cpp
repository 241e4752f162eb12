#include <fmt/ranges.h>

#include "vision/family.h"

namespace suri {

extern const VisionFamily kLlavaVision, kSmolVlmVision, kGemma3Vision, kQwen2Vision, kQwen3Vision;

namespace {

constexpr const VisionFamily* kVisionFamilies[] = {&kLlavaVision, &kSmolVlmVision, &kGemma3Vision,
                                                   &kQwen2Vision, &kQwen3Vision};

}  // namespace

const VisionFamily* find_family_of_folder(const Metadata& config) {
  const auto model_type = config.get<std::string>("model_type", "");
  for (const VisionFamily* family : kVisionFamilies) {
    if (!model_type.empty() && std::ranges::count(family->model_types, model_type) > 0) return family;
  }
  return nullptr;
}

const VisionFamily& family_of_folder(const Metadata& config) {
  if (const VisionFamily* family = find_family_of_folder(config)) return *family;
  std::vector<std::string_view> known;
  for (const VisionFamily* family : kVisionFamilies)
    known.insert(known.end(), family->model_types.begin(), family->model_types.end());
  std::erase(known, "");
  throw UnsupportedError("{}: model_type {} has no vision encoder that is supported; these have: {}",
                         config.source(), quote(config.get<std::string>("model_type", "")),
                         fmt::join(known, ", "));
}

const VisionFamily& family_of_projector(const Metadata& keys) {
  const auto architecture = keys.get<std::string>("general.architecture");
  if (architecture != "clip") {
    throw ArgumentError("{}: is a {} model, not a vision projector (an mmproj file)", keys.source(),
                        quote(architecture));
  }
  // The first files, LLaVA's, name no type.
  const std::string unnamed = keys.get("clip.has_llava_projector", false) ? "mlp" : "";
  const auto type = keys.get("clip.projector_type", keys.get("clip.vision.projector_type", unnamed));
  std::vector<std::string_view> known;
  for (const VisionFamily* family : kVisionFamilies) {
    if (family->projector_type == type) return *family;
    known.push_back(family->projector_type);
  }
  throw UnsupportedError("{}: clip.projector_type {} is not supported; these are: {}", keys.source(),
                         quote(type), fmt::join(known, ", "));
}

}  // namespace suri
