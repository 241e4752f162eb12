#include <fmt/ranges.h>

#include "vision/family.h"

namespace suri {

extern const VisionFamily kLlavaVision, kSmolVlmVision, kGemma3Vision, kQwen2Vision, kQwen3Vision;

namespace {

constexpr const VisionFamily* kVisionFamilies[] = {&kLlavaVision, &kSmolVlmVision, &kGemma3Vision,
                                                   &kQwen2Vision, &kQwen3Vision};

// The first files, LLaVA's, name none.
std::string projector_type_of(const Metadata& keys) {
  const std::string unnamed = keys.get("clip.has_llava_projector", false) ? "mlp" : "";
  return keys.get("clip.projector_type", keys.get("clip.vision.projector_type", unnamed));
}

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

const VisionFamily* find_family_of_projector(const Metadata& keys) {
  const auto* found =
      std::ranges::find(kVisionFamilies, projector_type_of(keys), &VisionFamily::projector_type);
  return found == std::end(kVisionFamilies) ? nullptr : *found;
}

const VisionFamily& family_of_projector(const Metadata& keys) {
  const auto architecture = keys.get<std::string>("general.architecture");
  if (architecture != "clip") {
    throw ArgumentError("{}: is a {} model, not a vision projector (an mmproj file)", keys.source(),
                        quote(architecture));
  }
  if (const VisionFamily* family = find_family_of_projector(keys)) return *family;
  std::vector<std::string_view> known;
  for (const VisionFamily* family : kVisionFamilies) known.push_back(family->projector_type);
  throw UnsupportedError("{}: clip.projector_type {} is not supported; these are: {}", keys.source(),
                         quote(projector_type_of(keys)), fmt::join(known, ", "));
}

}  // namespace suri
