#include "sampling/sampler.h"

#include "sampling/cuts.h"
#include "sampling/infill.h"
#include "sampling/random.h"

namespace suri {
namespace {

// XTC's coin must not be the draw of the token.
constexpr uint64_t kCoinCounters = uint64_t{1} << 62;

}  // namespace

Sampler::Sampler(const SamplingOptions& options, const Tokenizer& tokenizer, int completion)
    : options_(options),
      tokenizer_(tokenizer),
      seed_(options.seed + completion),
      repetition_(options, tokenizer),
      most_surprise_(2.0 * options.mirostat_tau) {}

Token Sampler::sample(std::span<float> logits, std::span<const Token> text, int position) {
  for (const auto [token, bias] : options_.logit_biases)
    logits[token] = std::min(logits[token] + bias, FLT_MAX / 4);
  candidates_.reset(logits);
  if (options_.mirostat != 0) return sample_by_mirostat(logits.size(), text, uniform_at(seed_, position));
  for (const SamplerKind sampler : options_.samplers) apply(sampler, text, position);
  return candidates_.draw(uniform_at(seed_, position));
}

TokenLogprobs Sampler::last_logprobs(Token chosen, int likeliest) {
  const float top = candidates_.top();
  const auto log_total = static_cast<float>(std::log(candidates_.total_weight(top)));
  TokenLogprobs found;
  for (const auto [logit, token] : candidates_.sorted()) {
    if (token == chosen) found.chosen = {token, logit - top - log_total};
    if (std::ssize(found.likeliest) < likeliest) found.likeliest.push_back({token, logit - top - log_total});
  }
  return found;
}

void Sampler::apply(SamplerKind sampler, std::span<const Token> text, int position) {
  const auto min_keep = static_cast<size_t>(options_.min_keep);
  switch (sampler) {
    case SamplerKind::kPenalties:
      return repetition_.penalise_tokens(candidates_, text);
    case SamplerKind::kDry:
      return repetition_.penalise_runs(candidates_, text);
    case SamplerKind::kTopNSigma:
      if (options_.top_n_sigma > 0) cut_top_n_sigma(candidates_, options_.top_n_sigma);
      return;
    case SamplerKind::kTopK:
      if (options_.top_k > 0) candidates_.keep_likeliest(options_.top_k);
      return;
    case SamplerKind::kTailFree:
      if (options_.tail_free_z < 1) cut_tail(candidates_, options_.tail_free_z, min_keep);
      return;
    case SamplerKind::kTypical:
      if (options_.typical_p < 1) cut_typical(candidates_, options_.typical_p, min_keep);
      return;
    case SamplerKind::kTopP:
      if (options_.top_p < 1) cut_top_p(candidates_, options_.top_p, min_keep);
      return;
    case SamplerKind::kMinP:
      if (options_.min_p > 0) candidates_.keep_from(candidates_.top() + std::log(options_.min_p), min_keep);
      return;
    case SamplerKind::kXtc:
      if (uniform_at(seed_, kCoinCounters + position) < options_.xtc_probability)
        cut_top_choices(candidates_, options_.xtc_threshold, min_keep);
      return;
    case SamplerKind::kGreedy:
      return candidates_.keep_likeliest(1);
    case SamplerKind::kInfill:
      return cut_for_infill(candidates_, tokenizer_);
    case SamplerKind::kTemperature: {
      if (options_.dynatemp_range == 0) return apply_temperature(candidates_, options_.temperature);
      const double low = std::max(options_.temperature - options_.dynatemp_range, 0.0F);
      const double high = double{options_.temperature} + options_.dynatemp_range;
      return apply_dynamic_temperature(candidates_, low, high, options_.dynatemp_exponent);
    }
  }
}

Token Sampler::sample_by_mirostat(size_t vocabulary, std::span<const Token> text, double uniform) {
  for (const SamplerKind sampler : options_.samplers) {
    if (sampler == SamplerKind::kPenalties || sampler == SamplerKind::kDry) apply(sampler, text, 0);
  }
  apply_temperature(candidates_, options_.temperature);
  options_.mirostat == 1 ? cut_by_zipf_estimate(candidates_, most_surprise_, vocabulary)
                         : cut_by_surprise(candidates_, most_surprise_);
  double probability = 1;
  const Token token = candidates_.draw(uniform, &probability);
  most_surprise_ -= options_.mirostat_eta * (-std::log2(probability) - options_.mirostat_tau);
  return token;
}

void apply_temperature(Candidates& candidates, float temperature) {
  if (temperature == 0) return candidates.keep_likeliest(1);
  if (temperature != 1) candidates.divide(temperature);
}

void apply_dynamic_temperature(Candidates& candidates, double low, double high, float exponent) {
  const double share = std::pow(std::clamp(relative_entropy(candidates), 0.0, 1.0), exponent);
  apply_temperature(candidates, static_cast<float>(low + (high - low) * share));
}

// The two rows' sums would only shift every logit alike, which matters to the repetition penalty alone.
void guide(std::span<float> logits, std::span<const float> negative, float scale) {
  for (size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] != -HUGE_VALF && negative[token] != -HUGE_VALF)
      logits[token] += (scale - 1) * (logits[token] - negative[token]);
  }
}

}  // namespace suri
