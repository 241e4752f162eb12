#include "text/time_budget.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/error.h"

namespace suri {
namespace {

// About a hundred times what real tokenizers take.
#ifdef __OPTIMIZE__
constexpr double kAllowedSecondsPerByte = 5e-6;
#else
constexpr double kAllowedSecondsPerByte = 100e-6;
#endif
constexpr double kMaxLag = 0.5;
// Stages of linear cost report no steps, so one long silence proves nothing.
constexpr double kMaxLagOfOneCheck = 0.2;

// The thread's clock costs a system call, so the wall clock says when to read it.
constexpr size_t kStepsBetweenLooks = 8;
constexpr std::chrono::milliseconds kTimeBetweenChecks{1};

thread_local TimeBudget* time_budget = nullptr;

// Unlike the wall clock, this stands still while others have the processor.
double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

double allowed_seconds(size_t bytes) { return kAllowedSecondsPerByte * static_cast<double>(bytes); }

}  // namespace

TimeBudget::TimeBudget(size_t input_bytes, const char* complaint)
    : outer_(std::exchange(time_budget, this)),
      complaint_(complaint),
      checked_at_(thread_seconds()),
      deadline_(checked_at_ + kMaxLag + allowed_seconds(input_bytes)) {}

TimeBudget::~TimeBudget() { time_budget = outer_; }

void TimeBudget::note_step(size_t bytes) {
  TimeBudget* budget = time_budget;
  if (budget == nullptr) return;
  budget->unchecked_bytes_ += bytes;
  if (++budget->unchecked_steps_ >= kStepsBetweenLooks || budget->lag_ > 0) budget->check();
}

void TimeBudget::note_long_step(size_t bytes) {
  if (time_budget != nullptr) time_budget->unchecked_steps_ = kStepsBetweenLooks;
  note_step(bytes);
}

void TimeBudget::check() {
  unchecked_steps_ = 0;
  const auto wall_time = std::chrono::steady_clock::now();
  if (wall_time < next_check_) return;
  next_check_ = wall_time + kTimeBetweenChecks;

  const double now = thread_seconds();
  const double lost =
      now - std::exchange(checked_at_, now) - allowed_seconds(std::exchange(unchecked_bytes_, 0));
  lag_ = std::max(lag_ + std::min(lost, kMaxLagOfOneCheck), 0.0);
  // Each of many stages may keep the pace, so their sum has a deadline too.
  if (lag_ > kMaxLag || now > deadline_) {
    throw LimitError("{}: {} s behind the limit of {:.0f} microseconds a byte", complaint_, kMaxLag,
                     kAllowedSecondsPerByte * 1e6);
  }
}

}  // namespace suri
