#include "chat/jinja/budget.h"

#include "base/error.h"

namespace suri::jinja {
namespace {

constexpr size_t kAllocationOverheadBytes = 16;
constexpr size_t kStepsPerAllocation = 3;

}  // namespace

void Budget::take_memory(size_t bytes) {
  if (left_.memory_bytes < 0 || bytes > static_cast<size_t>(left_.memory_bytes)) {
    throw LimitError("the template needs more memory than the limit of {} MiB", granted_.memory_bytes >> 20);
  }
  spend(kStepsPerAllocation + bytes / kBytesPerStep);
  left_.memory_bytes -= static_cast<int64_t>(bytes + kAllocationOverheadBytes);
}

void Budget::return_memory(size_t bytes) {
  left_.memory_bytes += static_cast<int64_t>(bytes + kAllocationOverheadBytes);
}

void Budget::refuse_steps() {
  throw OutOfStepsError("the template runs longer than the limit of {} steps", granted_.steps);
}

void Budget::refuse_text() {
  throw LimitError("the template makes a text longer than the limit of {} MiB", granted_.text_bytes >> 20);
}

void DepthGuard::refuse(int limit, const char* what) {
  throw LimitError("{} are nested deeper than the limit of {} levels", what, limit);
}

}  // namespace suri::jinja
