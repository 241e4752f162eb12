#include "sampling/infill.h"

#include "text/tokenizer.h"

namespace suri {
namespace {

constexpr size_t kMostInfillChoices = 256;  // each is compared with each
constexpr double kFairlySure = 0.2;

}  // namespace

void cut_for_infill(Candidates& candidates, const Tokenizer& tokenizer) {
  candidates.keep_likeliest(kMostInfillChoices);
  std::vector<Candidate>& list = candidates.sorted();
  const float top = list[0].logit;
  const double total = candidates.total_weight(top);
  const auto ends = [&](const Candidate& candidate) { return tokenizer.ends_generation(candidate.token); };

  // A token takes the share of the less likely ones that it starts, or that start it.
  std::vector<Candidate> merged;
  double ending = 0;
  for (const Candidate& candidate : list) {
    const auto share = static_cast<float>(std::exp(candidate.logit - top) / total);
    const std::string_view piece = tokenizer.piece(candidate.token);
    const auto kin = std::ranges::find_if(merged, [&](const Candidate& other) {
      const std::string_view known = tokenizer.piece(other.token);
      return !ends(other) && !ends(candidate) && !piece.empty() && !known.empty() &&
             (known.starts_with(piece) || piece.starts_with(known));
    });
    if (ends(candidate)) ending += share;
    (kin == merged.end() ? merged.emplace_back(Candidate{0, candidate.token}) : *kin).logit += share;
  }
  const bool should_end = ending * static_cast<double>(list.size()) > 1 - ending;
  std::erase_if(merged, [&](const Candidate& candidate) {
    return candidate.logit == 0 || (!ends(candidate) && (should_end || candidate.logit < kFairlySure));
  });
  if (merged.empty()) return candidates.keep_likeliest(1);
  for (Candidate& candidate : merged) candidate.logit = std::log(candidate.logit);
  std::ranges::stable_sort(merged, std::greater{}, &Candidate::logit);
  list.assign(merged.begin(), merged.end());
}

}  // namespace suri
