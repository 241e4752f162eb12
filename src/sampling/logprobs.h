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

// In the model's own distribution, before any sampler.
TokenLogprobs find_logprobs(std::span<const float> logits, Token chosen, int likeliest);

}  // namespace suri
