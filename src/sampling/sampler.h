#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/types.h"

namespace suri {

class Checkpoint;

// Applied in the order top-k, top-p, min-p, temperature.
struct SamplingOptions {
  float temperature = 0.8F;  // 0 takes the likeliest token
  int top_k = 40;            // 0 keeps all
  float top_p = 0.95F;       // 1 keeps all
  float min_p = 0.05F;       // relative to the likeliest; 0 keeps all
  uint64_t seed = 0;
};

// The defaults, with those that the model's own files give in their place.
SamplingOptions recommended_sampling(const Checkpoint& checkpoint);

struct Candidate {
  float logit;
  Token token;
};

// The `count` likeliest tokens, the likeliest first. Ties go to the lower token.
// Throws Error if a logit is NaN or none is finite.
void find_likeliest(std::span<const float> logits, size_t count, std::vector<Candidate>& likeliest);

class Sampler {
 public:
  // Throws ArgumentError for a value out of range.
  explicit Sampler(const SamplingOptions& options);

  // `position` is that of the token being chosen.
  Token sample(std::span<const float> logits, int position);

 private:
  double gather(std::span<const float> logits);

  SamplingOptions options_;
  std::vector<Candidate> candidates_;
};

}  // namespace suri
