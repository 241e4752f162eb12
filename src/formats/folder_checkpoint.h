#pragma once

#include <string>
#include <string_view>

#include "formats/checkpoint.h"

namespace suri {

inline constexpr std::string_view kConfigFile = "config.json";
inline constexpr std::string_view kWeightIndexFile = "model.safetensors.index.json";

// A Hugging Face folder. `chosen` is the name of a safetensors file in it that the user pointed at, or empty.
Checkpoint open_folder(const std::string& path, const std::string& chosen);

}  // namespace suri
