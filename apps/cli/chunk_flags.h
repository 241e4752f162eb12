#pragma once

#include <string>

#include "cli/model_flags.h"
#include "tools/chunks.h"

namespace suri::cli {

// The flags of the commands that run a model over a text in chunks.
class ChunkFlags {
 public:
  explicit ChunkFlags(Flags& flags);

  ModelFlags& model() { return model_; }
  const std::string& path() const { return path_; }

  // With a context of one chunk.
  ModelOptions model_options() const;
  ContextOptions context_options() const;

  Chunks read(const Checkpoint& checkpoint) const;

 private:
  Flags& add_text_flags(Flags& flags);

  std::string path_;
  ChunkOptions chunks_;
  int threads_ = 0;
  ModelFlags model_;
};

}  // namespace suri::cli
