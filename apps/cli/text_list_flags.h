#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace suri::cli {

// Many texts: each -p, then the lines of -f, or with neither those of standard input.
class TextListFlags {
 public:
  explicit TextListFlags(Flags& flags);
  TextListFlags(const TextListFlags&) = delete;
  TextListFlags& operator=(const TextListFlags&) = delete;

  std::vector<std::string> read() const;

 private:
  std::vector<std::string> typed_;
  std::optional<std::string> file_;
  std::string separator_ = "\n";
};

}  // namespace suri::cli
