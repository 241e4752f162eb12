#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/flags.h"
#include "formats/gguf_layout.h"

namespace suri::cli {

// --split-max-tensors, --split-max-size and --no-tensor-first-split.
class ShardFlags {
 public:
  void add_flags(Flags& flags);
  ShardLimits limits() const;

 private:
  std::optional<int64_t> most_tensors_;
  std::optional<std::string> most_size_;
  bool keys_apart_ = false;
};

}  // namespace suri::cli
