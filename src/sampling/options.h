#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace suri {

class Checkpoint;

enum class SamplerKind {
  kPenalties,
  kDry,
  kTopNSigma,
  kTopK,
  kTailFree,
  kTypical,
  kTopP,
  kMinP,
  kXtc,
  kTemperature,
  kGreedy,
  kInfill
};

inline constexpr size_t kMaxSamplers = 64;
inline constexpr size_t kMaxDryBreakers = 256;
inline constexpr size_t kMaxDrySamplers = 2;  // in a chain; each reads the whole context
inline constexpr size_t kMaxDryBreakerBytes = 1024;

struct LogitBias {
  Token token;
  float bias;  // minus infinity bans the token
};

// The names and meanings are llama.cpp's. Where it is not obvious, a comment gives the value that turns one
// off.
struct SamplingOptions {
  float temperature = 0.8F;  // 0 takes the likeliest token
  int top_k = 40;            // 0
  float top_p = 0.95F;       // 1
  float min_p = 0.05F;       // relative to the likeliest; 0
  uint64_t seed = 0;

  float typical_p = 1;
  float tail_free_z = 1;
  float top_n_sigma = -1;  // 0 or less
  float xtc_probability = 0;
  float xtc_threshold = 0.1F;
  int min_keep = 0;  // tokens that top-p, min-p, typical, tail-free and XTC leave at least
  float dynatemp_range = 0;
  float dynatemp_exponent = 1;

  int repeat_last_n = 64;  // tokens that the next three look back, into the prompt too; -1 for all
  float repeat_penalty = 1;
  float frequency_penalty = 0;
  float presence_penalty = 0;

  float dry_multiplier = 0;
  float dry_base = 1.75F;
  int dry_allowed_length = 2;
  int dry_penalty_last_n = -1;
  std::vector<std::string> dry_sequence_breakers = {"\n", ":", "\"", "*"};

  int mirostat = 0;  // 1 or 2 takes the place of the samplers that cut, and of the dynamic temperature
  float mirostat_tau = 5;
  float mirostat_eta = 0.1F;

  std::vector<LogitBias> logit_biases;  // before all else
  std::vector<SamplerKind> samplers = {
      SamplerKind::kPenalties, SamplerKind::kDry,        SamplerKind::kTopNSigma, SamplerKind::kTopK,
      SamplerKind::kTailFree,  SamplerKind::kTypical,    SamplerKind::kTopP,      SamplerKind::kMinP,
      SamplerKind::kXtc,       SamplerKind::kTemperature};
};

// Throws ArgumentError, naming the first value that is out of range.
void check_sampling(const SamplingOptions& options, int vocabulary);

// From "top_k;temperature" and from "kt". Both throw ArgumentError.
std::vector<SamplerKind> samplers_named(std::string_view names);
std::vector<SamplerKind> samplers_lettered(std::string_view letters);

std::string_view sampler_name(SamplerKind kind);

// The defaults, with those that the model's own files give in their place.
SamplingOptions recommended_sampling(const Checkpoint& checkpoint);

}  // namespace suri
