#pragma once

#include <span>
#include <vector>

#include "backends/reference/reference_state.h"

namespace suri::reference {

using Floats = std::vector<float>;

// What an op sees for one token.
struct TokenContext {
  const Program& program;
  const Step& step;
  State& state;
  int token;
  std::span<const Floats> inputs;
};

// That token's row of the result.
Floats evaluate(const Op& op, const TokenContext& context);

}  // namespace suri::reference
