#include "sampling/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/checkpoint.h"
#include "sampling/random.h"

namespace suri {
namespace {

bool likelier(const Candidate& a, const Candidate& b) {
  return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
}

constexpr size_t kScanRun = 64;

// Most runs hold nothing of interest, and this finds that out in vector instructions. NaN counts as above.
bool any_above(const float* logits, float threshold) {
  int found = 0;
  for (size_t i = 0; i < kScanRun; ++i) found |= !(logits[i] <= threshold);
  return found != 0;
}

}  // namespace

SamplingOptions recommended_sampling(const Checkpoint& checkpoint) {
  SamplingOptions options;
  const auto read = [&](auto& value, std::string_view gguf_key, std::string_view folder_key) {
    value = checkpoint.metadata.get(gguf_key, checkpoint.generation.get(folder_key, value));
  };
  read(options.temperature, "general.sampling.temp", "temperature");
  read(options.top_k, "general.sampling.top_k", "top_k");
  read(options.top_p, "general.sampling.top_p", "top_p");
  read(options.min_p, "general.sampling.min_p", "min_p");
  options.top_k = std::max(options.top_k, 0);  // some files write -1 for "all"
  return options;
}

void find_likeliest(std::span<const float> logits, size_t count, std::vector<Candidate>& likeliest) {
  likeliest.clear();
  float threshold = -HUGE_VALF;
  // The front of the heap is the least likely of those kept.
  for (size_t start = 0; start < logits.size(); start += kScanRun) {
    const size_t end = std::min(start + kScanRun, logits.size());
    if (end - start == kScanRun && !any_above(&logits[start], threshold)) continue;
    for (size_t token = start; token < end; ++token) {
      if (logits[token] <= threshold) continue;
      if (!std::isfinite(logits[token]))
        throw Error("the model gave the logit {} for token {}", logits[token], token);
      if (likeliest.size() == count) {
        std::pop_heap(likeliest.begin(), likeliest.end(), likelier);
        likeliest.pop_back();
      }
      likeliest.push_back({logits[token], static_cast<Token>(token)});
      std::push_heap(likeliest.begin(), likeliest.end(), likelier);
      if (likeliest.size() == count) threshold = likeliest.front().logit;
    }
  }
  if (likeliest.empty()) throw Error("no token has a finite logit");
  std::sort_heap(likeliest.begin(), likeliest.end(), likelier);
}

Sampler::Sampler(const SamplingOptions& options) : options_(options) {
  if (!(options.temperature >= 0))
    throw ArgumentError("temperature must be 0 or more, not {}", options.temperature);
  if (options.top_k < 0) throw ArgumentError("top-k must be 0 or more, not {}", options.top_k);
  if (!(options.top_p >= 0 && options.top_p <= 1))
    throw ArgumentError("top-p must be from 0 to 1, not {}", options.top_p);
  if (!(options.min_p >= 0 && options.min_p <= 1))
    throw ArgumentError("min-p must be from 0 to 1, not {}", options.min_p);
}

// Leaves the candidates that pass top-k and min-p, in order. Returns the weight of all that pass top-k,
// relative to the likeliest, which is what top-p takes its share of.
double Sampler::gather(std::span<const float> logits) {
  find_likeliest(logits, std::max(options_.top_k, 1), candidates_);
  const float top = candidates_[0].logit;
  const float least = top + std::log(options_.min_p);
  double total = 0;
  if (options_.top_k > 0) {
    for (const Candidate& candidate : candidates_) total += std::exp(candidate.logit - top);
    std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.logit < least; });
    return total;
  }
  candidates_.clear();
  for (size_t token = 0; token < logits.size(); ++token) {
    if (options_.top_p < 1) total += std::exp(logits[token] - top);
    if (logits[token] >= least) candidates_.push_back({logits[token], static_cast<Token>(token)});
  }
  if (options_.top_p < 1) std::sort(candidates_.begin(), candidates_.end(), likelier);
  return total;
}

Token Sampler::sample(std::span<const float> logits, int position) {
  if (options_.temperature == 0) {
    find_likeliest(logits, 1, candidates_);
    return candidates_[0].token;
  }
  const double total = gather(logits);
  const float top = std::min_element(candidates_.begin(), candidates_.end(), likelier)->logit;
  if (options_.top_p < 1) {
    size_t kept = 0;
    for (double sum = 0; kept < candidates_.size() && (kept == 0 || sum < options_.top_p * total); ++kept) {
      sum += std::exp(candidates_[kept].logit - top);
    }
    candidates_.resize(kept);
  }
  const auto weight = [&](const Candidate& candidate) {
    return std::exp((candidate.logit - top) / options_.temperature);
  };
  double sum = 0;
  for (const Candidate& candidate : candidates_) sum += weight(candidate);
  const double target = sum * uniform_at(options_.seed, position);
  sum = 0;
  for (const Candidate& candidate : candidates_) {
    sum += weight(candidate);
    if (sum > target) return candidate.token;
  }
  return candidates_.back().token;
}

}  // namespace suri
