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
  result.likeliest.resize(std::min<size_t>(likeliest, best.size()));
  for (size_t i = 0; i < result.likeliest.size(); ++i) result.likeliest[i] = of(best[i].token);
  return result;
}

}  // namespace suri
