#pragma once

#include <span>

#include "backends/cpu/kernel_table.h"
#include "base/thread_pool.h"
#include "graph/backend.h"

namespace suri::cpu {

// The best of a few short runs on all the threads. Reads are timed on `memory`, so nothing is allocated.
DeviceLimits measure_limits(const KernelTable& kernels, ThreadPool& threads,
                            std::span<const std::byte> memory);

}  // namespace suri::cpu
