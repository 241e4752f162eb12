#include "sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "formats/checkpoint.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

constexpr SamplingOptions kPlain{.temperature = 1, .top_k = 0, .top_p = 1, .min_p = 0};

// The tokens have probabilities 0.1, 0.4, 0.2 and 0.3. Each count must be within 4.5 deviations.
void expect_shares(const SamplingOptions& options, const std::vector<double>& weights) {
  constexpr int kDraws = 20000;
  const std::vector<float> logits = {std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F)};
  Sampler sampler(options);
  std::vector<int> counts(logits.size());
  for (int position = 0; position < kDraws; ++position) ++counts[sampler.sample(logits, position)];
  const double total = weights[0] + weights[1] + weights[2] + weights[3];
  for (size_t token = 0; token < counts.size(); ++token) {
    const double share = weights[token] / total;
    EXPECT_NEAR(counts[token], kDraws * share, 4.5 * std::sqrt(kDraws * share * (1 - share)))
        << "token " << token;
  }
}

template <class T>
SamplingOptions with(T SamplingOptions::*field, T value, SamplingOptions options = kPlain) {
  options.*field = value;
  return options;
}

TEST(Sampler, DrawsFromTheDistribution) { expect_shares(kPlain, {1, 4, 2, 3}); }
TEST(Sampler, Temperature) { expect_shares(with(&SamplingOptions::temperature, 0.5F), {1, 16, 4, 9}); }
TEST(Sampler, Greedy) { expect_shares(with(&SamplingOptions::temperature, 0.0F), {0, 1, 0, 0}); }
TEST(Sampler, TopK) { expect_shares(with(&SamplingOptions::top_k, 3), {0, 4, 2, 3}); }
TEST(Sampler, TopP) { expect_shares(with(&SamplingOptions::top_p, 0.65F), {0, 4, 0, 3}); }
TEST(Sampler, MinP) { expect_shares(with(&SamplingOptions::min_p, 0.45F), {0, 4, 2, 3}); }

TEST(Sampler, TopPTakesItsShareOfWhatTopKLeft) {
  expect_shares(with(&SamplingOptions::top_p, 0.55F, with(&SamplingOptions::top_k, 2)), {0, 1, 0, 0});
}

TEST(Sampler, DependsOnlyOnTheSeedAndThePosition) {
  const std::vector<float> logits(100000);
  Sampler used(kPlain);
  used.sample(logits, 1);
  EXPECT_EQ(used.sample(logits, 9), Sampler(kPlain).sample(logits, 9));
  EXPECT_NE(used.sample(logits, 9), Sampler(with(&SamplingOptions::seed, uint64_t{1})).sample(logits, 9));
}

TEST(Sampler, FindsTheLikeliestAsAStableSortWould) {
  std::mt19937 random(1);
  std::vector<float> logits(1003);
  for (float& logit : logits) logit = static_cast<float>(random() % 200);
  std::vector<Candidate> sorted(logits.size());
  for (Token token = 0; token < 1003; ++token) sorted[token] = {logits[token], token};
  std::stable_sort(sorted.begin(), sorted.end(), [](Candidate a, Candidate b) { return a.logit > b.logit; });
  for (const size_t count : {1, 40, 5000}) {
    std::vector<Candidate> found;
    find_likeliest(logits, count, found);
    ASSERT_EQ(found.size(), std::min(count, logits.size()));
    for (size_t i = 0; i < found.size(); ++i) EXPECT_EQ(found[i].token, sorted[i].token);
  }
}

TEST(Sampler, NamesWhatIsWrong) {
  std::vector<float> logits(500);
  logits[321] = NAN;
  EXPECT_THAT(error_of([&] { Sampler({}).sample(logits, 0); }), Mentions("nan", "321"));
  EXPECT_THAT(error_of([] { const Sampler sampler({.top_p = 1.5F}); }), Mentions("top-p", "1.5"));
}

TEST(Sampler, TakesItsDefaultsFromTheModel) {
  Checkpoint checkpoint;
  checkpoint.generation.set("temperature", 0.6);
  checkpoint.metadata.set("general.sampling.top_k", int64_t{20});
  const SamplingOptions options = recommended_sampling(checkpoint);
  EXPECT_EQ(options.temperature, 0.6F);
  EXPECT_EQ(options.top_k, 20);
  EXPECT_EQ(options.top_p, SamplingOptions{}.top_p);
}

}  // namespace
}  // namespace suri::testing
