#pragma once

#include "capi/model.h"
#include "engine/context.h"
#include "protocol/image_bytes.h"

namespace suri::capi {

// What a caller's options come to for one model.
struct Loading {
  enum class For { kEngine, kOwnLoop };

  Loading(suri_model& opened, const suri_load_options* given, For use);

  // Tells the callback and the log that the weights are in, and gives the JSON of the plan.
  std::string finish(const Context& context, const ContextOptions& used) const;

  Ref<suri_model> source;
  const suri_load_options options;  // its pointers last only for the call that loads
  const SpeculationOptions speculation;
  const Model model;
  const ImageAccess image_access;

  // It holds the encoder of pictures, which an engine may release, so it is not kept.
  ContextOptions context_options() const;

 private:
  For use_;
};

}  // namespace suri::capi
