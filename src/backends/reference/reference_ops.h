#pragma once

#include <span>
#include <vector>

#include "backends/reference/reference_math.h"
#include "backends/reference/reference_state.h"

namespace suri::reference {

// What an op sees for one token.
struct TokenContext {
  const Program& program;
  const Step& step;
  State& state;
  int token;
  std::span<const Floats> inputs;

  // Zeros for kAbsent.
  Floats optional_vector(WeightId id, size_t size) const {
    return id == kAbsent ? Floats(size) : program.weights[id].to_floats();
  }
};

// That token's row of the result. An op that writes state gets the tokens in order.
Floats evaluate(const Op& op, const TokenContext& context);

}  // namespace suri::reference
