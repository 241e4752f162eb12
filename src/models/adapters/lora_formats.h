#pragma once

#include <string_view>

#include "models/adapters/lora_target.h"

namespace suri {

inline constexpr std::string_view kPeftConfigFile = "adapter_config.json";

AdapterWeights read_gguf_lora(const LoraTarget& target, const Checkpoint& file);
AdapterWeights read_peft_lora(const LoraTarget& target, const std::string& config_path,
                              const std::string& weights_path, bool uses_other_parts);

}  // namespace suri
