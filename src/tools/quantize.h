#pragma once

#include <optional>

#include "tools/gguf_content.h"
#include "tools/importance.h"

namespace suri {

struct TypeOverride {
  std::string pattern;  // a regular expression, found anywhere in a tensor's name
  TensorType type;
};

struct QuantizeOptions {
  std::string mix;  // the name of a QuantMix
  bool pure = false;
  bool allow_requantize = false;
  bool leave_output = false;
  std::optional<TensorType> output_type;
  std::optional<TensorType> embedding_type;
  std::vector<TypeOverride> overrides;  // the first that matches counts, over all else
  Importance importance;
};

// Replaces the matrices by views that are quantized as they are read, and sets the keys that say so. What can
// be refused without reading a weight is refused here, naming `path`.
void quantize_model(const std::string& path, GgufContent& content, const QuantizeOptions& options);

}  // namespace suri
