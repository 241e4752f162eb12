#pragma once

#include <cmath>

#include "engine/context.h"
#include "tools/chunks.h"

namespace suri {

class Mean {
 public:
  void add(double value) { ++count_, sum_ += value, squares_ += value * value; }

  int64_t count() const { return count_; }
  double value() const { return sum_ / static_cast<double>(count_); }

  // The standard error, were the values independent.
  double error() const {
    const auto count = static_cast<double>(count_);
    return count < 2 ? 0 : std::sqrt(std::max(squares_ / count - value() * value(), 0.0) / (count - 1));
  }

 private:
  int64_t count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

// Over the tokens that were scored, in nats. All but the first need a reference.
struct TextScores {
  Mean surprise;  // whose exponential is the perplexity
  Mean reference_surprise;
  Mean divergence;  // Kullback-Leibler, of the model from the reference
  Mean agreement;   // 1 where both have the same top token
};

// Reads each chunk from an empty state, and scores the tokens after its middle one. `reference` may be null,
// and gets no adapters.
TextScores score_text(Context& context, const AdapterMix& adapters, Context* reference, const Chunks& chunks,
                      const ChunkProgress& progress);

}  // namespace suri
