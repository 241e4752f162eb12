#pragma once

#include <optional>

#include "cli/flags.h"
#include "sampling/sampler.h"

namespace suri::cli {

class SamplingFlags {
 public:
  explicit SamplingFlags(Flags& flags);
  SamplingFlags(const SamplingFlags&) = delete;
  SamplingFlags& operator=(const SamplingFlags&) = delete;

  // The flags that were given, over the model's own recommendations.
  SamplingOptions options(const Checkpoint& checkpoint) const;

 private:
  std::optional<float> temperature_;
  std::optional<int> top_k_;
  std::optional<float> top_p_;
  std::optional<float> min_p_;
  int64_t seed_ = -1;
};

}  // namespace suri::cli
