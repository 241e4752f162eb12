#pragma once

#include "backends/remote/messenger.h"
#include "engine/plan.h"

// One model over the ranks of an MPI job. Rank 0 runs the engine, and the others only their layers.
namespace suri {

// On rank 0, at the start. Throws if another rank has another version.
RankOptions meet_ranks(std::shared_ptr<Messenger> messenger, const std::string& version);

// On each other rank. Returns when rank 0 calls `end_ranks`.
void serve_rank(Messenger& messenger, const std::string& version);
void end_ranks(Messenger& messenger);

// Gives each rank consecutive layers, by its memory or by `options.gpu.shares`. Rank 0 also has the output
// layer, so that no logits travel.
std::unique_ptr<Backend> place_on_ranks(const Model& model, const ContextOptions& options);

}  // namespace suri
