#pragma once

#include <chrono>
#include <cstddef>

namespace suri {

// While it lives, it meters this thread's time. A stranger's patterns and pieces can make the work grow with
// the square of a text, and PCRE2 does not tell its steps.
class TimeBudget {
 public:
  // `complaint` starts the error's message, and must outlive this.
  explicit TimeBudget(size_t input_bytes, const char* complaint = "the tokenizer is too slow on this text");
  TimeBudget(const TimeBudget&) = delete;
  TimeBudget& operator=(const TimeBudget&) = delete;
  ~TimeBudget();

  // For hot loops: a step that brought some stage `bytes` further. Throws LimitError once the work is too
  // slow.
  static void note_step(size_t bytes);
  // The same for a step that may take long by itself.
  static void note_long_step(size_t bytes);

 private:
  void check();

  TimeBudget* outer_;
  const char* complaint_;
  std::chrono::steady_clock::time_point next_check_;
  double checked_at_;  // seconds of this thread's work
  double deadline_;
  double lag_ = 0;  // seconds behind the pace; time that was saved earlier does not count
  size_t unchecked_steps_ = 0;
  size_t unchecked_bytes_ = 0;
};

}  // namespace suri
