#pragma once

#include "cli/flags.h"
#include "models/model.h"

namespace suri::cli {

struct EmbeddingFlags {
  std::optional<std::string> pooling_name;
  int norm = 2;

  void add_to(Flags& flags);
  std::optional<Pooling> pooling() const;
};

}  // namespace suri::cli
