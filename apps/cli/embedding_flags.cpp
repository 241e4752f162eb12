#include "cli/embedding_flags.h"

namespace suri::cli {

void EmbeddingFlags::add_to(Flags& flags) {
  flags.add("--pooling", pooling_name, "KIND", "none, mean, cls or last (default: the model's own)");
  flags.add("--embd-normalize", norm, "P",
            "divide by this p-norm; 0 the largest value, -1 nothing (default: 2)");
}

std::optional<Pooling> EmbeddingFlags::pooling() const {
  if (!pooling_name) return std::nullopt;
  return pooling_named(*pooling_name, "--pooling");
}

}  // namespace suri::cli
