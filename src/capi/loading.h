#pragma once

#include "capi/model.h"
#include "engine/context.h"

namespace suri::capi {

// What a caller's options come to for one model.
struct Loading {
  Loading(suri_model& opened, const suri_load_options* given);

  // Tells the callback and the log that the weights are in, and gives the JSON of the plan.
  std::string finish(const Context& context) const;

  Ref<suri_model> source;
  const suri_load_options options;  // its pointers last only for the call that loads
  const Model model;
  ContextOptions context_options;
};

}  // namespace suri::capi
