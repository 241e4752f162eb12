#pragma once

#include "vision/vision.h"

namespace suri {

// Where a model's encoder of pictures comes from.
struct ProjectorChoice {
  std::string path;          // llama.cpp's mmproj file, or a Hugging Face folder
  bool is_optional = false;  // nobody named the path: it came with the model
  bool uses_own = true;      // without a path, that of the model's own folder
  VisionOptions sizes;
};

// Null if there is none. One that nobody named only logs a warning if it cannot be used, since the model
// still reads text.
std::shared_ptr<const Vision> open_vision(const ProjectorChoice& choice, const Checkpoint& checkpoint,
                                          const Model& model);

}  // namespace suri
