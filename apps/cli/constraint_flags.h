#pragma once

#include "cli/flags.h"
#include "constraint/constraint.h"

namespace suri::cli {

class ConstraintFlags {
 public:
  explicit ConstraintFlags(Flags& flags);
  ConstraintFlags(const ConstraintFlags&) = delete;
  ConstraintFlags& operator=(const ConstraintFlags&) = delete;

  // Reads its file. Nothing if no flag gives one.
  std::optional<Constraint> read() const;

 private:
  std::optional<std::string> grammar_;
  std::optional<std::string> grammar_file_;
  std::optional<std::string> schema_;
  std::optional<std::string> schema_file_;
  std::optional<std::string> regex_;
  std::vector<std::string> triggers_;
};

}  // namespace suri::cli
