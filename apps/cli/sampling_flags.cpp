#include "cli/sampling_flags.h"

#include <random>

namespace suri::cli {

SamplingFlags::SamplingFlags(Flags& flags) {
  flags.section("Sampling (default: as the model recommends, or else as shown)");
  flags.add("--temp,--temperature", temperature_, "X", "0 takes the likeliest token (0.8)");
  flags.add("--top-k", top_k_, "N", "keep the N likeliest; 0 keeps all (40)");
  flags.add("--top-p", top_p_, "X", "keep the likeliest that add up to X (0.95)");
  flags.add("--min-p", min_p_, "X", "keep those at least X times as likely as the best (0.05)");
  flags.add("-s,--seed", seed_, "N", "-1 picks one at random (-1)");
}

SamplingOptions SamplingFlags::options(const Checkpoint& checkpoint) const {
  const SamplingOptions own = recommended_sampling(checkpoint);
  return {.temperature = temperature_.value_or(own.temperature),
          .top_k = top_k_ == -1 ? 0 : top_k_.value_or(own.top_k),
          .top_p = top_p_.value_or(own.top_p),
          .min_p = min_p_.value_or(own.min_p),
          .seed = seed_ == -1 ? std::random_device()() : static_cast<uint64_t>(seed_)};
}

}  // namespace suri::cli
