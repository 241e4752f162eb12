#pragma once

#include <functional>

#include "cli/flags.h"
#include "sampling/options.h"

namespace suri::cli {

class SamplingFlags {
 public:
  explicit SamplingFlags(Flags& flags);
  SamplingFlags(const SamplingFlags&) = delete;
  SamplingFlags& operator=(const SamplingFlags&) = delete;

  // The flags that were given, over the model's own recommendations.
  SamplingOptions options(const Checkpoint& checkpoint) const;

  bool has_seed() const { return seed_ != -1; }

 private:
  template <class T>
  void add(Flags& flags, const std::string& names, T SamplingOptions::*field, std::string_view help);

  std::vector<std::function<void(SamplingOptions&)>> numbers_;  // each applies one flag, if it was given
  std::optional<std::string> names_;
  std::optional<std::string> letters_;
  std::vector<std::string> biases_;
  std::vector<std::string> breakers_;
  int64_t seed_ = -1;
};

}  // namespace suri::cli
