#pragma once

#include <span>
#include <vector>

#include "base/types.h"

namespace suri {

struct TokenLogprob {
  Token token = 0;
  float logprob = 0;

  bool operator==(const TokenLogprob&) const = default;
};

struct TokenLogprobs {
  TokenLogprob chosen;
  std::vector<TokenLogprob> likeliest;

  bool operator==(const TokenLogprobs&) const = default;
};

// Chosen and likeliest ones together.
inline size_t count_logprobs(std::span<const TokenLogprobs> steps) {
  size_t count = 0;
  for (const TokenLogprobs& step : steps) count += step.likeliest.size() + 1;
  return count;
}

// In the model's own distribution, before any sampler.
TokenLogprobs find_logprobs(std::span<const float> logits, Token chosen, int likeliest);

}  // namespace suri
