#pragma once

#include <functional>
#include <memory>

#include "dispatcher.h"

namespace suri_react_native {

// Reads the LoadOptions of src/NativeSuri.ts now, and gives the job that loads the model.
std::function<Outcome()> load_job(jsi::Runtime& runtime, const jsi::Object& options,
                                  std::shared_ptr<Dispatcher> dispatcher);

}  // namespace suri_react_native
