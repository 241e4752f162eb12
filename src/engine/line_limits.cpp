#include "engine/line_limits.h"

namespace suri {

std::optional<size_t> LineWatcher::find_end(std::string_view text) {
  if (limits_.least_indent <= 0 && limits_.patience.count() <= 0) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  if (!start_) start_ = now;
  for (size_t at = 0; at < text.size(); ++at) {
    if (indent_ && (text[at] == ' ' || text[at] == '\t')) {
      ++*indent_;
      continue;
    }
    if (indent_ && *indent_ < limits_.least_indent) return at;
    indent_.reset();
    if (text[at] != '\n') continue;
    if (limits_.patience.count() > 0 && now - *start_ > limits_.patience) return at + 1;
    indent_ = 0;
  }
  return std::nullopt;
}

}  // namespace suri
