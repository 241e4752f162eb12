#pragma once

#include <memory>
#include <string>

#include "graph/backend.h"

namespace suri {

struct CpuOptions {
  int threads = 1;
  std::string instruction_set;  // empty for the fastest
};

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options);

}  // namespace suri
