#pragma once

#include <functional>

#include "engine/plan.h"

namespace suri::cli {

// Runs the command, which reports its own errors, and returns its status. In an MPI job only rank 0 does, and
// the other ranks serve it.
int run_as_rank(const std::function<int()>& command);

// Empty outside a job.
const RankOptions& ranks_of_job();

}  // namespace suri::cli
