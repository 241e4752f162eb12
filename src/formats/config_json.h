#pragma once

#include <string>
#include <vector>

#include "formats/metadata.h"

// The JSON files of a Hugging Face folder.
namespace suri {

// config.json or generation_config.json. Nested keys are joined by dots, and nulls are left out. A list that
// is not all numbers, all booleans or all strings is spread over the keys NAME.0, NAME.1 and so on.
Metadata read_config_json(const std::string& path);

// By its name only: in the Hugging Face cache every file is a link that leads out of the folder.
bool stays_inside_folder(const std::string& name);

struct WeightIndex {
  std::vector<std::string> shards;  // sorted, each once, relative to the folder and inside it
  std::vector<std::string> tensors;
};

// model.safetensors.index.json
WeightIndex read_weight_index(const std::string& path);

}  // namespace suri
