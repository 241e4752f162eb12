#include "sampling/logprobs.h"

#include <algorithm>
#include <cmath>

#include "sampling/candidates.h"

namespace suri {

TokenLogprobs find_logprobs(std::span<const float> logits, Token chosen, int likeliest) {
  std::vector<Candidate> best;
  find_likeliest(logits, std::max(likeliest, 1), best);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - best[0].logit);
  const double offset = best[0].logit + std::log(sum);
  const auto of = [&](Token token) {
    return TokenLogprob{token, static_cast<float>(logits[token] - offset)};
  };
  TokenLogprobs result{of(chosen)};
  for (int i = 0; i < std::min<int>(likeliest, static_cast<int>(best.size())); ++i)
    result.likeliest.push_back(of(best[i].token));
  return result;
}

}  // namespace suri
