#include "constraint/compile_budget.h"

#include "base/error.h"
#include "constraint/limits.h"

namespace suri::constraint {
namespace {

struct CompileMeter {
  int budgets = 0;  // that live
  size_t granted = 0;
  size_t spent = 0;
  std::map<std::string, Texts>* patterns = nullptr;  // of the first budget
};

thread_local CompileMeter compile_meter;

}  // namespace

CompileBudget::CompileBudget(size_t tools) {
  if (compile_meter.budgets == 0)
    compile_meter = {.granted = kMaxCompileSteps + tools * kCompileStepsPerTool, .patterns = &patterns_};
  ++compile_meter.budgets;
}

CompileBudget::~CompileBudget() { --compile_meter.budgets; }

std::map<std::string, Texts>& CompileBudget::known_patterns() { return *compile_meter.patterns; }

void CompileBudget::spend(size_t steps) {
  CompileMeter& meter = compile_meter;
  meter.spent += steps;
  if (meter.budgets > 0 && meter.spent > meter.granted)
    throw LimitError("the constraint takes more than the limit of {} steps to compile", meter.granted);
}

}  // namespace suri::constraint
