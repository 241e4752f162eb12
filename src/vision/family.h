#pragma once

// All that a file in families/ needs.
#include <array>
#include <string_view>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "vision/encoder_builder.h"
#include "vision/framing.h"
#include "vision/tower_importer.h"

namespace suri {

struct VisionFamily {
  std::string_view projector_type;  // GGUF's
  void (*build)(EncoderBuilder& encoder);
  std::array<std::string_view, 4> model_types;  // of a folder's config.json
  void (*import)(TowerImporter& hf);
};

// Null if there is none.
const VisionFamily* find_family_of_folder(const Metadata& config);
const VisionFamily* find_family_of_projector(const Metadata& keys);

// These throw UnsupportedError, listing the known ones.
const VisionFamily& family_of_folder(const Metadata& config);
const VisionFamily& family_of_projector(const Metadata& keys);

}  // namespace suri
