#pragma once

#include "sampling/logprobs.h"
#include "sampling/repetition.h"

namespace suri {

class Sampler {
 public:
  // The options must have passed `check_sampling`. They and the tokenizer must outlive it.
  // It draws with their seed plus `completion`.
  Sampler(const SamplingOptions& options, const Tokenizer& tokenizer, int completion = 0);

  // Spoils the logits. `text` is what came before, and `position` that of the token being chosen.
  // Negative tokens in it, which are those of pictures, are not penalised.
  Token sample(std::span<float> logits, std::span<const Token> text, int position);

  // In the distribution that the last token was drawn from.
  TokenLogprobs last_logprobs(Token chosen, int likeliest);

 private:
  void apply(SamplerKind sampler, std::span<const Token> text, int position);
  Token sample_by_mirostat(size_t vocabulary, std::span<const Token> text, double uniform);

  const SamplingOptions& options_;
  const Tokenizer& tokenizer_;
  uint64_t seed_;
  Candidates candidates_;
  Repetition repetition_;
  double most_surprise_;  // Mirostat's mu, in bits
};

// 0 leaves the likeliest token.
void apply_temperature(Candidates& candidates, float temperature);

// From `low` for a certain choice to `high` for an even one.
void apply_dynamic_temperature(Candidates& candidates, double low, double high, float exponent);

// Classifier-free guidance: moves the log-probabilities `scale` times as far from those of `negative`.
void guide(std::span<float> logits, std::span<const float> negative, float scale);

}  // namespace suri
