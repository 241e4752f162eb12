#pragma once

#include <vector>

#include "graph/step.h"

namespace suri {

// The arrays of a Step, kept so that no step allocates.
struct StepArrays {
  std::vector<Token> tokens;
  std::vector<float> embeddings;
  int embedding_width = 0;
  std::vector<Position> positions;
  std::vector<int> segments;
  std::vector<Range> ranges;
  std::vector<int> outputs;

  void clear() {
    tokens.clear();
    embeddings.clear();
    positions.clear();
    segments.clear();
    ranges.clear();
    outputs.clear();
    outputs.reserve(tokens.capacity());
  }

  Step view(PassId pass) const {
    return {.pass = pass,
            .tokens = tokens,
            .embeddings = embeddings,
            .embedding_width = embedding_width,
            .positions = positions,
            .segments = segments,
            .ranges = ranges,
            .outputs = outputs};
  }
};

}  // namespace suri
