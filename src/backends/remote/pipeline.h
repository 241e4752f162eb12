#pragma once

#include "backends/remote/messenger.h"
#include "graph/backend.h"
#include "graph/placement.h"

// A program whose devices are the ranks of a job.
namespace suri {

struct PipelineOptions {
  std::shared_ptr<Messenger> messenger;
  Message model;  // from which another rank makes the same program
};

// On rank 0, whose own part `backend` runs. The placement has no weights apart from their layers.
std::unique_ptr<Executor> load_pipeline(const PipelineOptions& pipeline, const Backend& backend,
                                        const Program& program, const Placement& placement,
                                        const Capacity& capacity, const WeightOptions& options);

void dismiss_ranks(Messenger& messenger);

struct StageSource {
  std::shared_ptr<const Program> program;
  std::unique_ptr<Backend> backend;
};

// On each other rank, until it is dismissed. What `open` or a load throws is thrown on rank 0.
void serve_stages(Messenger& messenger, const std::function<StageSource(MessageReader model)>& open);

}  // namespace suri
