#include "text/encode_budget.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/error.h"

namespace suri {
namespace {

// About a hundred times what real tokenizers take.
#ifdef __OPTIMIZE__
constexpr double kEncodeSecondsPerByte = 5e-6;
#else
constexpr double kEncodeSecondsPerByte = 100e-6;
#endif
constexpr double kMaxEncodeLag = 0.5;
// Stages of linear cost report no steps, so one long silence proves nothing.
constexpr double kMaxLagOfOneCheck = 0.2;

// The thread's clock costs a system call, so the wall clock says when to read it.
constexpr size_t kStepsBetweenLooks = 8;
constexpr std::chrono::milliseconds kTimeBetweenChecks{1};

thread_local EncodeBudget* encode_budget = nullptr;

// Unlike the wall clock, this stands still while others have the processor.
double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

double seconds_to_encode(size_t bytes) { return kEncodeSecondsPerByte * static_cast<double>(bytes); }

}  // namespace

EncodeBudget::EncodeBudget(size_t text_bytes)
    : outer_(std::exchange(encode_budget, this)),
      checked_at_(thread_seconds()),
      deadline_(checked_at_ + kMaxEncodeLag + seconds_to_encode(text_bytes)) {}

EncodeBudget::~EncodeBudget() { encode_budget = outer_; }

void EncodeBudget::note_step(size_t bytes) {
  EncodeBudget* budget = encode_budget;
  if (budget == nullptr) return;
  budget->unchecked_bytes_ += bytes;
  if (++budget->unchecked_steps_ >= kStepsBetweenLooks || budget->lag_ > 0) budget->check();
}

void EncodeBudget::check() {
  unchecked_steps_ = 0;
  const auto wall_time = std::chrono::steady_clock::now();
  if (wall_time < next_check_) return;
  next_check_ = wall_time + kTimeBetweenChecks;

  const double now = thread_seconds();
  const double lost =
      now - std::exchange(checked_at_, now) - seconds_to_encode(std::exchange(unchecked_bytes_, 0));
  lag_ = std::max(lag_ + std::min(lost, kMaxLagOfOneCheck), 0.0);
  // Each of many stages may keep the pace, so their sum has a deadline too.
  if (lag_ > kMaxEncodeLag || now > deadline_) {
    throw LimitError(
        "the tokenizer is too slow on this text: {} s behind the limit of {:.0f} microseconds a byte",
        kMaxEncodeLag, kEncodeSecondsPerByte * 1e6);
  }
}

}  // namespace suri
