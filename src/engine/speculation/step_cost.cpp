#include "engine/speculation/step_cost.h"

#include <algorithm>

namespace suri {

// With t = 1 + r (n - 1) for both steps, their ratio q gives r (large - 1 - q (small - 1)) = q - 1.
void StepCost::note_step(int tokens, double seconds) {
  if (last_tokens_ > 0 && tokens != last_tokens_ && seconds > 0 && last_seconds_ > 0) {
    constexpr double kMemory = 0.97;
    const auto [small, large] = std::minmax(tokens, last_tokens_);
    const double measured = tokens > last_tokens_ ? seconds / last_seconds_ : last_seconds_ / seconds;
    const double ratio = std::clamp(measured, 0.9, static_cast<double>(large) / small);  // the rest is noise
    added_time_ = kMemory * added_time_ + ratio - 1;
    added_tokens_ = kMemory * added_tokens_ + large - 1 - ratio * (small - 1);
  }
  last_tokens_ = tokens;
  last_seconds_ = seconds;
}

void StepCost::note_drafting(double seconds) {
  if (last_seconds_ <= 0) return;
  const double measured = seconds / last_seconds_ * of_step(last_tokens_);
  drafting_ += 0.1 * (std::min(measured, 2 * drafting_ + 0.05) - drafting_);
}

// Sure drafts go on at the upper limit, and so can show that it has fallen.
double StepCost::of_token() const { return std::clamp(added_time_ / added_tokens_, 0.03, 0.6); }

}  // namespace suri
