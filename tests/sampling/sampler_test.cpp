#include "sampling/sampler.h"

#include <numeric>

#include "sampling/logprobs.h"
#include "support/errors.h"
#include "support/vocabulary.h"

namespace suri::testing {
namespace {

using Weights = std::vector<double>;
using Kind = SamplerKind;

// Token t is the byte t - 1.
const Tokenizer& plain_tokenizer() {
  static const Tokenizer tokenizer = tokenizer_with({});
  return tokenizer;
}

std::vector<float> logits_of(const Weights& weights) {
  std::vector<float> logits(weights.size());
  std::ranges::transform(weights, logits.begin(), [](double weight) { return std::log(weight); });
  return logits;
}

// All cuts are off until a test sets one.
class Sampling : public ::testing::Test {
 protected:
  // Each count must be within 4.5 deviations.
  void expect_shares(const Weights& expected) {
    constexpr int kDraws = 20000;
    Sampler sampler(options_, plain_tokenizer());
    std::vector<int> counts(weights_.size());
    for (int position = 0; position < kDraws; ++position) ++counts[draw(sampler, position)];
    for (size_t token = 0; token < counts.size(); ++token) {
      const double share = expected[token] / std::accumulate(expected.begin(), expected.end(), 0.0);
      EXPECT_NEAR(counts[token], kDraws * share, 4.5 * std::sqrt(kDraws * share * (1 - share)))
          << "token " << token;
    }
  }

  Token draw(Sampler& sampler, int position) {
    std::vector<float> logits = logits_of(weights_);
    return sampler.sample(logits, text_, position);
  }

  SamplingOptions options_{.temperature = 1, .top_k = 0, .top_p = 1, .min_p = 0};
  Weights weights_ = {1, 4, 2, 3};
  std::vector<Token> text_;
};

TEST_F(Sampling, DrawsFromTheDistribution) { expect_shares({1, 4, 2, 3}); }

TEST_F(Sampling, Temperature) {
  options_.temperature = 0.5F;
  expect_shares({1, 16, 4, 9});
  for (const float cold : {0.0F, 1e-40F}) {
    options_.temperature = cold;
    expect_shares({0, 1, 0, 0});
  }
}

TEST_F(Sampling, InfillKeepsWhatIsFairlySureOrElseEnds) {
  options_.samplers = {Kind::kInfill};
  ASSERT_TRUE(plain_tokenizer().ends_generation(0));
  weights_ = {1, 8, 2, 9};
  expect_shares({1, 8, 0, 9});
  weights_ = {3, 4, 2, 3};
  expect_shares({1, 0, 0, 0});
}

// The entropy is 1.2799 of at most 1.3863.
TEST_F(Sampling, DynamicTemperature) {
  options_.dynatemp_range = 0.5F;
  options_.dynatemp_exponent = 8;
  const double power = 1 / (0.5 + std::pow(1.27985 / 1.38629, 8));
  expect_shares({1, std::pow(4, power), std::pow(2, power), std::pow(3, power)});
  options_.dynatemp_exponent = 1000;
  expect_shares({1, 16, 4, 9});
}

TEST_F(Sampling, TopKAndThenTopPOfWhatIsLeft) {
  options_.top_k = 3;
  expect_shares({0, 4, 2, 3});
  options_.top_p = 0.42F;
  expect_shares({0, 1, 0, 0});
  options_.samplers = samplers_named("top-p;top_k");
  expect_shares({0, 4, 0, 3});
  options_.samplers = samplers_named("greedy");
  expect_shares({0, 1, 0, 0});
  options_.samplers = samplers_lettered("t");
  expect_shares({1, 4, 2, 3});
}

TEST_F(Sampling, MinPAndMinKeep) {
  options_.min_p = 0.7F;
  expect_shares({0, 4, 0, 3});
  options_.min_keep = 3;
  expect_shares({0, 4, 2, 3});
}

// The surprises differ from the entropy by 1.02, 0.36, 0.33 and 0.08.
TEST_F(Sampling, Typical) {
  options_.typical_p = 0.45F;
  expect_shares({0, 0, 2, 3});
}

// The second differences are as 7, 0, 1 and 0.
TEST_F(Sampling, TailFree) {
  weights_ = {20, 10, 7, 4, 2, 0.001};
  options_.tail_free_z = 0.9F;
  expect_shares({20, 10, 0, 0, 0, 0});
}

// The logits deviate by 0.52, and a banned one does not count.
TEST_F(Sampling, TopNSigma) {
  weights_.push_back(0);
  options_.top_n_sigma = 1;
  expect_shares({0, 4, 0, 3, 0});
}

TEST_F(Sampling, Xtc) {
  options_.xtc_probability = 0.25F;
  options_.xtc_threshold = 0.15F;
  expect_shares({0.075 + 0.25 / 3, 0.3, 0.15 + 0.5 / 3, 0.225});
}

TEST_F(Sampling, LogitBias) {
  options_.logit_biases = {{0, std::log(5.0F)}, {1, -HUGE_VALF}};
  expect_shares({5, 0, 2, 3});
}

TEST_F(Sampling, PenaltiesBeforeOrAfterACut) {
  weights_ = {0.25, 4, 2, 3};
  text_ = {3, 1, 0, 1};
  options_.repeat_last_n = 3;
  options_.repeat_penalty = 2;
  expect_shares({0.0625, 2, 2, 3});
  options_.frequency_penalty = std::log(2.0F);
  options_.presence_penalty = std::log(3.0F);
  expect_shares({0.0625 / 6, 2.0 / 12, 2, 3});
  options_.top_k = 2;
  options_.samplers = {Kind::kTopK, Kind::kPenalties};
  expect_shares({0, 2.0 / 12, 0, 3});
}

// "1 2 3" was followed by 0 before, and "2 3" by 2.
TEST_F(Sampling, Dry) {
  text_ = {1, 2, 3, 0, 2, 3, 2, 1, 2, 3};
  options_.dry_multiplier = std::log(2.0F);
  options_.dry_base = 2;
  expect_shares({0.25, 4, 1, 3});
  options_.dry_penalty_last_n = 9;
  expect_shares({0.5, 4, 1, 3});
  options_.dry_penalty_last_n = -1;
  options_.dry_sequence_breakers = {std::string(1, '\0')};  // token 1
  expect_shares({0.5, 4, 1, 3});
  options_.dry_sequence_breakers = {std::string("\0\1", 2)};  // tokens 1 and 2
  expect_shares({1, 4, 2, 3});
}

// Mirostat's surprise is that within what it has kept, which is always the likeliest few.
TEST_F(Sampling, MirostatHoldsItsTarget) {
  weights_.resize(2000);
  for (size_t rank = 0; rank < weights_.size(); ++rank) weights_[rank] = std::pow(rank + 1.0, -1.1);
  for (const int version : {1, 2}) {
    for (const float target : {2.0F, 5.0F}) {
      options_.mirostat = version;
      options_.mirostat_tau = target;
      Sampler sampler(options_, plain_tokenizer());
      std::map<Token, double> shares;
      for (int position = 0; position < 2000; ++position) shares[draw(sampler, position)] += 1 / 2000.0;
      double entropy = 0;
      for (const auto& [token, share] : shares) entropy -= share * std::log2(share);
      EXPECT_NEAR(entropy, target, 0.25) << "version " << version;
    }
  }
}

TEST(Guidance, MovesAwayFromTheNegative) {
  std::vector<float> logits = logits_of({1, 4, 2});
  guide(logits, logits_of({5, 40, 5}), 2);
  EXPECT_NEAR(std::exp(find_logprobs(logits, 2, 0).chosen.logprob), 4.0 / 7, 1e-5);
}

TEST_F(Sampling, DependsOnlyOnTheSeedAndThePosition) {
  weights_.assign(100000, 1);
  Sampler used(options_, plain_tokenizer());
  Sampler fresh(options_, plain_tokenizer());
  Sampler other(options_, plain_tokenizer(), 1);
  draw(used, 1);
  EXPECT_EQ(draw(used, 9), draw(fresh, 9));
  EXPECT_NE(draw(used, 9), draw(other, 9));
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

TEST_F(Sampling, NamesWhatIsWrong) {
  weights_.assign(500, 1);
  weights_[321] = NAN;
  Sampler sampler(options_, plain_tokenizer());
  EXPECT_THAT(error_of([&] { draw(sampler, 0); }), Mentions("nan", "321"));
  const auto error = [](const SamplingOptions& options) {
    return error_of([&] { check_sampling(options, 10); });
  };
  EXPECT_THAT(error({.top_p = 1.5F}), Mentions("top-p", "1.5"));
  EXPECT_THAT(error({.temperature = HUGE_VALF}), Mentions("temperature", "inf"));
  EXPECT_THAT(error({.mirostat = 3}), Mentions("mirostat", "3"));
  EXPECT_THAT(error({.logit_biases = {{10, 1}}}), Mentions("logit-bias", "10"));
  EXPECT_THAT(error_of([] { samplers_named("top_k;best"); }), Mentions("'best'", "top_n_sigma"));
}

TEST(Sampler, TakesItsDefaultsFromTheModel) {
  Checkpoint checkpoint;
  checkpoint.generation.set("temperature", 0.6);
  checkpoint.generation.set("repetition_penalty", 1.25);
  checkpoint.metadata.set("general.sampling.top_k", int64_t{20});
  checkpoint.metadata.set("general.sampling.sequence", std::string("temperature;top_k"));
  const SamplingOptions options = recommended_sampling(checkpoint);
  EXPECT_EQ(options.temperature, 0.6F);
  EXPECT_EQ(options.repeat_penalty, 1.25F);
  EXPECT_EQ(options.repeat_last_n, -1);
  EXPECT_EQ(options.top_k, 20);
  EXPECT_EQ(options.top_p, SamplingOptions{}.top_p);
  EXPECT_EQ(options.samplers, std::vector({Kind::kTemperature, Kind::kTopK}));
}

}  // namespace
}  // namespace suri::testing
