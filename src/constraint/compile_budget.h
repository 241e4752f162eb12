#pragma once

#include <cstddef>

namespace suri::constraint {

// While it lives, it meters all that this thread compiles: many patterns or schemas, each within its own
// limits, could together take minutes. One that is made while another lives does nothing.
class CompileBudget {
 public:
  explicit CompileBudget(size_t tools = 0);
  CompileBudget(const CompileBudget&) = delete;
  CompileBudget& operator=(const CompileBudget&) = delete;
  ~CompileBudget();

  // A step is about 5 ns of work. Throws LimitError.
  static void spend(size_t steps);
};

}  // namespace suri::constraint
