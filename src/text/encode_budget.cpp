#include "text/encode_budget.h"

#include <ctime>
#include <utility>

#include "base/error.h"

namespace suri {
namespace {

// About a hundred times what real tokenizers take.
constexpr double kEncodeBaseSeconds = 0.5;
#ifdef __OPTIMIZE__
constexpr double kEncodeSecondsPerByte = 5e-6;
#else
constexpr double kEncodeSecondsPerByte = 100e-6;
#endif
constexpr size_t kStepsBetweenChecks = 256;

thread_local EncodeBudget* encode_budget = nullptr;

// Unlike the wall clock, this stands still while others have the processor.
double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

EncodeBudget::EncodeBudget(size_t text_bytes)
    : outer_(std::exchange(encode_budget, this)),
      start_(thread_seconds()),
      allowed_(kEncodeBaseSeconds + kEncodeSecondsPerByte * static_cast<double>(text_bytes)) {}

EncodeBudget::~EncodeBudget() { encode_budget = outer_; }

void EncodeBudget::note_step() {
  if (encode_budget != nullptr && ++encode_budget->unchecked_steps_ == kStepsBetweenChecks) check();
}

void EncodeBudget::check() {
  if (encode_budget == nullptr) return;
  encode_budget->unchecked_steps_ = 0;
  if (thread_seconds() - encode_budget->start_ > encode_budget->allowed_)
    throw LimitError("the tokenizer takes more than the limit of {:.1f} s for this text",
                     encode_budget->allowed_);
}

}  // namespace suri
