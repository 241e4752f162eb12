#pragma once

#include "capi/boundary.h"
#include "engine/plan.h"

namespace suri::capi {

GpuOptions gpu_options_of(const suri_load_options& given);

// Adds `gpu_layers`, and `gpus` with each one that holds anything.
void add_gpu_facts(const ContextPlan& plan, Json& facts);

}  // namespace suri::capi
