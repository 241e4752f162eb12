#include "cli/model_source.h"

#include "base/error.h"

namespace suri::cli {

void ModelSource::add_flags(Flags& flags) {
  flags.add("-m,--model", path, "PATH", "a GGUF file or a Hugging Face folder");
  flags.add("--override-kv", overrides, "KEY=TYPE:VALUE",
            "replace a GGUF key; TYPE is int, float, bool or str (repeatable)");
}

Checkpoint ModelSource::open() const {
  if (!given()) throw ArgumentError("no model given; use -m PATH or -hf OWNER/NAME");
  Checkpoint checkpoint = open_checkpoint(path);
  if (checkpoint.format == CheckpointFormat::kGguf) {
    for (const std::string& assignment : overrides) checkpoint.metadata.apply_override(assignment);
  }
  return checkpoint;
}

}  // namespace suri::cli
