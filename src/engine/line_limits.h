#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace suri {

// What editors ask of a completion, which they want in whole lines.
struct LineLimits {
  int least_indent = 0;                  // end before a later line that has fewer blanks at its start
  std::chrono::milliseconds patience{};  // unless 0: after this time from the first token, end with the line
};

class LineWatcher {
 public:
  explicit LineWatcher(LineLimits limits) : limits_(limits) {}

  // How much of this piece of the text is still within the limits, if it reaches one.
  std::optional<size_t> find_end(std::string_view text);

 private:
  LineLimits limits_;
  std::optional<std::chrono::steady_clock::time_point> start_;
  std::optional<int> indent_;  // while a line has only blanks
};

}  // namespace suri
