#include "sampling/cuts.h"

#include <numbers>

namespace suri {
namespace {

// The probabilities that the candidates have now.
class Softmax {
 public:
  explicit Softmax(Candidates& candidates)
      : top_(candidates.top()), log_total_(std::log(candidates.total_weight(top_))) {}

  double log_probability(float logit) const { return double{logit} - top_ - log_total_; }
  double probability(float logit) const { return std::exp(log_probability(logit)); }
  float logit_of(double log_probability) const {
    return static_cast<float>(log_probability + log_total_ + top_);
  }

  double entropy(const Candidates& candidates) const {
    double sum = 0;
    candidates.for_each([&](float logit) {
      if (logit - top_ > -Candidates::kNegligible) sum -= probability(logit) * log_probability(logit);
    });
    return sum;
  }

 private:
  float top_;
  double log_total_;
};

size_t count_of(const Candidates& candidates) {
  size_t count = 0;
  candidates.for_each([&](float /*logit*/) { ++count; });
  return count;
}

}  // namespace

void cut_top_p(Candidates& candidates, float p, size_t min_keep) {
  const Softmax softmax(candidates);
  // The tokens below this have less than 1 - p together, and so need no sorting.
  candidates.keep_from(softmax.logit_of(std::log((1.0 - p) / 2 / static_cast<double>(count_of(candidates)))),
                       min_keep);
  std::vector<Candidate>& list = candidates.sorted();
  size_t kept = 0;
  for (double sum = 0; kept < list.size() && (kept == 0 || kept < min_keep || sum < p); ++kept)
    sum += softmax.probability(list[kept].logit);
  list.resize(kept);
}

void cut_typical(Candidates& candidates, float p, size_t min_keep) {
  const Softmax softmax(candidates);
  const float typical_logit = softmax.logit_of(-softmax.entropy(candidates));
  candidates.keep_from(typical_logit - Candidates::kNegligible, min_keep);
  std::vector<Candidate>& list = candidates.sorted();
  // In sorted order, those that are kept are a run, which grows towards its nearer neighbour.
  auto first = std::ranges::partition_point(
      list, [&](const Candidate& candidate) { return candidate.logit > typical_logit; });
  auto end = first;
  for (double sum = 0;
       (sum <= p || end - first < static_cast<ptrdiff_t>(min_keep)) && end - first < std::ssize(list);) {
    const bool goes_up = end == list.end() || (first != list.begin() &&
                                               first[-1].logit - typical_logit <= typical_logit - end->logit);
    sum += softmax.probability((goes_up ? --first : end++)->logit);
  }
  list.erase(end, list.end());
  list.erase(list.begin(), first);
}

void cut_tail(Candidates& candidates, float z, size_t min_keep) {
  const Softmax softmax(candidates);
  std::vector<Candidate>& list = candidates.sorted();
  const auto curvature = [&](size_t i) {
    return std::abs(softmax.probability(list[i].logit) - 2 * softmax.probability(list[i + 1].logit) +
                    softmax.probability(list[i + 2].logit));
  };
  double total = 0;
  for (size_t i = 0; i + 2 < list.size(); ++i) total += curvature(i);
  double sum = 0;
  for (size_t i = 0; i + 2 < list.size(); ++i) {
    sum += total > 1e-6 ? curvature(i) / total : 1.0 / static_cast<double>(list.size() - 2);
    if (sum > z && i >= std::max<size_t>(min_keep, 1)) return list.resize(i);
  }
}

void cut_top_n_sigma(Candidates& candidates, float n) {
  const float top = candidates.top();
  double count = 0;
  double sum = 0;
  double squares = 0;
  candidates.for_each([&](float logit) {
    const double below = double{top} - logit;
    count += 1;
    sum += below;
    squares += below * below;
  });
  candidates.keep_from(
      static_cast<float>(top - n * std::sqrt(std::max(squares / count - sum / count * sum / count, 0.0))));
}

void cut_top_choices(Candidates& candidates, float threshold, size_t min_keep) {
  const Softmax softmax(candidates);
  std::vector<Candidate>& list = candidates.sorted();
  const auto end = std::ranges::partition_point(
      list, [&](const Candidate& candidate) { return softmax.probability(candidate.logit) >= threshold; });
  if (end != list.begin() && list.end() - (end - 1) >= static_cast<ptrdiff_t>(min_keep))
    list.erase(list.begin(), end - 1);
}

double relative_entropy(Candidates& candidates) {
  const size_t count = count_of(candidates);
  return count < 2 ? 0 : Softmax(candidates).entropy(candidates) / std::log(static_cast<double>(count));
}

// Basu et al., "Mirostat", equations 30 and 2: the exponent of Zipf's law from the likeliest, then k.
void cut_by_zipf_estimate(Candidates& candidates, double mu, size_t vocabulary, size_t fitted) {
  Candidates likeliest = candidates;
  likeliest.keep_likeliest(fitted);
  const std::vector<Candidate>& list = likeliest.sorted();
  double products = 0;
  double squares = 0;
  for (size_t rank = 1; rank < list.size(); ++rank) {
    const double step = std::log1p(1.0 / static_cast<double>(rank));
    products += step * (list[rank - 1].logit - list[rank].logit);
    squares += step * step;
  }
  const double exponent = products / squares;
  const auto size = static_cast<double>(vocabulary);
  const double count =
      std::pow((exponent - 1) * std::exp2(mu) / (1 - std::pow(size, 1 - exponent)), 1 / exponent);
  if (count < size) candidates.keep_likeliest(std::max<size_t>(static_cast<size_t>(count), 1));
}

void cut_by_surprise(Candidates& candidates, double mu) {
  candidates.keep_from(Softmax(candidates).logit_of(-mu * std::numbers::ln2));
}

}  // namespace suri
