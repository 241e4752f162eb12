#pragma once

#include "engine/ranks.h"

namespace suri::cli {

// Null unless mpirun or srun has started this process as one of several. Only then is Open MPI's library
// opened, so suri neither links it nor needs it. Destroying the transport ends MPI, once all ranks have.
std::unique_ptr<Transport> join_mpi_job();

}  // namespace suri::cli
