#pragma once

#include "engine/plan.h"

namespace suri {

struct LoadedModel {
  std::shared_ptr<Backend> backend;
  ContextPlan plan;
  std::unique_ptr<Executor> executor;
};

// Without a back end, it places the model. If a GPU then runs out of memory, it warns and tries with less.
LoadedModel load_model(const Model& model, const ContextOptions& options,
                       const std::shared_ptr<Backend>& backend);

}  // namespace suri
