#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "tools/quantize.h"

namespace suri::cli {

// The flags that shape a quantization, for `quantize` and `convert`.
class QuantizeFlags {
 public:
  void add_flags(Flags& flags);

  bool any_given() const;

  std::vector<std::string> with_own_files(std::vector<std::string> inputs) const;

  // Reads the files that the flags name.
  QuantizeOptions options(const std::string& mix) const;

 private:
  Importance read_chosen_importance() const;

  QuantizeOptions switches_;
  std::optional<std::string> importance_file_;
  std::vector<std::string> included_;
  std::vector<std::string> excluded_;
  std::optional<std::string> output_type_;
  std::optional<std::string> embedding_type_;
  std::vector<std::string> overrides_;
  std::optional<std::string> override_file_;
};

}  // namespace suri::cli
