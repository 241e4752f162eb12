#include "tools/gguf_content.h"

#include "base/error.h"

namespace suri {

GgufContent stored_content(const Checkpoint& checkpoint) {
  if (checkpoint.format != CheckpointFormat::kGguf)
    throw ArgumentError("{}: is a Hugging Face folder, not a GGUF file; convert it first", checkpoint.path);
  GgufContent content{read_gguf_keys(checkpoint.path), checkpoint.tensors()};
  content.keys.erase_starting("split.");
  return content;
}

}  // namespace suri
