#include "cli/embedding_flags.h"

#include "base/error.h"

namespace suri::cli {

void EmbeddingFlags::add_to(Flags& flags) {
  flags.add("--pooling", pooling_name, "KIND", "none, mean, cls or last (default: the model's own)");
  flags.add("--embd-normalize", norm, "P",
            "divide by this p-norm; 0 the largest value, -1 nothing (default: 2)");
}

std::optional<Pooling> EmbeddingFlags::pooling() const {
  if (!pooling_name) return std::nullopt;
  constexpr std::pair<std::string_view, Pooling> kNames[] = {
      {"none", Pooling::kNone}, {"mean", Pooling::kMean}, {"cls", Pooling::kCls}, {"last", Pooling::kLast}};
  for (const auto& [known, pooling] : kNames) {
    if (*pooling_name == known) return pooling;
  }
  throw ArgumentError("--pooling: unknown kind {}; use none, mean, cls or last", quote(*pooling_name));
}

}  // namespace suri::cli
