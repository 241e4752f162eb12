#pragma once

#include "engine/plan.h"

namespace suri::cli {

// Shows a plan device by device, with the processor first.
struct PlanReport {
  ContextPlan plan;
  std::string backend;
  std::string processor;
  int layers = 0;  // with the output as one
  std::vector<GpuShare> vision_on_gpus;
  uint64_t adapter_bytes = 0;
  uint64_t program_bytes = 0;
  uint64_t available_bytes = 0;  // to the processor

  void print_text() const;
  void print_json() const;
};

}  // namespace suri::cli
