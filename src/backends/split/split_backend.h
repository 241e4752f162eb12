#pragma once

#include "backends/remote/pipeline.h"

namespace suri {

// Device 0 is the processor, and the others are GPUs or ranks.
struct SplitOptions {
  std::string name;  // by default those of the devices that are used
  std::vector<std::shared_ptr<Backend>> backends;
  std::vector<GpuShare> gpus;  // with their names and room

  PipelineOptions pipeline;  // with a messenger, the devices are ranks, and their back ends only plan

  const Program* model = nullptr;
  Placement placement;

  // Other programs lie wholly on one device, or on the processor if that runs out of memory.
  const Program* draft_model = nullptr;
  int draft_device = 0;
  int vision_device = 0;
};

std::unique_ptr<Backend> make_split_backend(SplitOptions options);

}  // namespace suri
