#pragma once

#include "graph/placement.h"

namespace suri {

// Consecutive nodes of a pass that one device runs, as a pass of that device's own program.
struct Leg {
  int device = 0;
  PassId pass{};
  bool serves_only_outputs = true;   // so a step without any skips it
  std::vector<op::Receive> carried;  // what later legs need of this one and of those before it
};

// A program for each device. They keep the ids of the weights and of the states, but a state that lies
// elsewhere has no size. What one leg needs of another goes through op::Send and op::Receive.
struct SplitProgram {
  SplitProgram(const Program& program, const Placement& placement, int devices, int step_tokens);

  std::vector<Program> parts;
  std::map<PassId, std::vector<Leg>> legs;
  StateHomes homes;
  size_t exchange_floats = 0;
};

}  // namespace suri
