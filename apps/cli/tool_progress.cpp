#include "cli/tool_progress.h"

#include <algorithm>

namespace suri::cli {

void ToolProgress::advance(uint64_t done, uint64_t total) {
  Interrupt::throw_if_happened();
  if (total == 0) return;
  if (total != total_) bar_.start_work(title_, total_ = total, unit_);
  bar_.advance(std::min(done, total));
}

}  // namespace suri::cli
