#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/gguf_content.h"

namespace suri {

struct ConvertOptions {
  std::optional<TensorType> type;  // of the matrices: F32, F16 or BF16; without one, each keeps its own
  std::string name;                // general.name; without one, `folder_model_name`
  bool vocabulary_only = false;
  std::vector<std::string> overrides;  // KEY=TYPE:VALUE
};

// A Hugging Face folder as GGUF. Where the file will not do as the folder does, in suri or in llama.cpp, it
// logs a warning. No matrix is read, so a value that is too large for F16 throws only when its row is.
GgufContent convert_folder(const Checkpoint& folder, const ConvertOptions& options);

// The folder's vision encoder, as the file that --mmproj takes. Its matrices may also be Q8_0.
GgufContent convert_projector(const Checkpoint& folder, const ConvertOptions& options);

// The folder's own name, or its repository's if it lies in the Hugging Face cache.
std::string folder_model_name(const Checkpoint& folder);

// The files that an output must not replace, of a folder or of a GGUF model.
std::vector<std::string> model_files(const Checkpoint& checkpoint);

// Of those in `tensors`, the one that holds the most values. There must be some.
TensorType prevailing_type(const std::vector<Tensor>& tensors);

}  // namespace suri
