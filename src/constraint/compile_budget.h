#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "constraint/languages/texts.h"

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

  // Those that were compiled meanwhile, since a set of tools tends to repeat its patterns.
  std::map<std::string, Texts>& known_patterns();

 private:
  std::map<std::string, Texts> patterns_;
};

}  // namespace suri::constraint
