#pragma once

#include <cstddef>

namespace suri {

// While it lives, it meters this thread's time. A stranger's patterns and pieces can make the work grow with
// the square of a text, and PCRE2 does not tell its steps.
class EncodeBudget {
 public:
  explicit EncodeBudget(size_t text_bytes);
  EncodeBudget(const EncodeBudget&) = delete;
  EncodeBudget& operator=(const EncodeBudget&) = delete;
  ~EncodeBudget();

  // Both throw LimitError once the time is up. The first looks only now and then, and suits a hot loop.
  static void note_step();
  static void check();

 private:
  EncodeBudget* outer_;
  double start_;  // seconds of this thread's work
  double allowed_;
  size_t unchecked_steps_ = 0;
};

}  // namespace suri
