#include <cmath>

#include "capi/support.h"

namespace capi_test {

using Ids = std::vector<api::Token>;

TEST(CSequences, ALoopOfOnesOwnPicksWhatARequestDoes) {
  const api::Model model(model_path("llama"));
  const api::Context context(model, {.threads = 1});
  const Value settings = {{"seed", 3}, {"temperature", 1.5}, {"repeat_penalty", 1.3}};
  const Value pattern = {{"regex", "[a-z]{30}"}};
  const api::Sampler sampler(model, settings.dump());
  const api::Grammar grammar(model, pattern.dump());
  const api::Sequence sequence = context.new_sequence();
  Ids reply;
  for (Ids unread = {5, 6, 7}; reply.empty() || !model.describe(reply.back()).ends_generation;
       unread = {reply.back()}) {
    std::vector<float> logits = context.decode(sequence.input(unread));
    grammar.mask(logits);
    grammar.accept(
        reply.emplace_back(sampler.pick(logits, sequence.tokens(), static_cast<int32_t>(sequence.length()))));
  }
  EXPECT_TRUE(grammar.is_complete());
  Value request = {{"prompt", {5, 6, 7}}};
  request.update(settings);
  request.update(pattern);
  EXPECT_EQ(reply, load_engine().generate(request.dump()).result().tokens());

  grammar.reset();
  expect_status(SURI_ERROR_ARGUMENT, "does not allow",
                [&] { grammar.accept(model.tokenize("7", 0).back()); });
  EXPECT_FALSE(grammar.is_complete());
}

TEST(CSequences, OneMayOutgrowTheTrainedLength) {
  const api::Context context(api::Model(model_path("llama")), {.context = 700, .threads = 1});
  const api::Sequence sequence = context.new_sequence();
  EXPECT_TRUE(std::isfinite(context.decode(sequence.input(Ids(700, 5)))[0]));
  expect_status(SURI_ERROR_LIMIT, "context of 700", [&] { context.decode(sequence.input(Ids{5})); });
}

TEST(CSequences, BatchesForksAndFilesKeepTheBits) {
  const TempFolder folder;
  for (const char* name : {"llama", "granitehybrid"}) {
    const api::Context context(api::Model(model_path(name)), {.context = 64, .threads = 1});
    const Ids start = {9, 8, 7, 6}, left = {20, 21}, right = {30};
    const api::Sequence first = context.new_sequence();
    context.decode(first.input(start, 0));
    first.snapshot();
    first.save(folder.path() / "state");
    const api::Sequence second = first.fork();
    const std::vector<float> both = context.decode(std::array{first.input(left), second.input(right)});

    first.truncate(4);
    std::vector<float> apart = context.decode(first.input(left));
    std::ranges::copy(context.decode(context.load_sequence(folder.path() / "state").input(right)),
                      std::back_inserter(apart));
    EXPECT_EQ(both, apart) << name;
  }
}

TEST(CSequences, AnEncoderDecoderGivesWhatARequestDoes) {
  const api::Model model(model_path("t5"));
  const api::Context context(model, {.threads = 1});
  const api::Sequence sequence = context.new_sequence();
  const Ids source = {5, 6, 7};
  context.decode(sequence.input(source, 0), SURI_OUTPUT_SOURCE);
  const Ids start = {value_of(model.info())["tokens"]["decoder_start"].get<api::Token>()};
  const std::vector<float> logits = context.decode(sequence.input(start));
  const Value request = {{"prompt", source}, {"temperature", 0}, {"max_tokens", 1}};
  EXPECT_EQ(load_engine("t5").generate(request.dump()).result().tokens()[0],
            std::ranges::max_element(logits) - logits.begin());
}

TEST(CSequences, AClassifierTellsTheSegmentsOfAPairApart) {
  const api::Model model(model_path("bert-reranker"));
  const api::Context context(model, {.threads = 1});
  Ids pair = model.tokenize("a");
  Ids segments(pair.size(), 0);
  const Ids second = model.tokenize("b");
  pair.insert(pair.end(), second.begin() + 1, second.end());
  segments.resize(pair.size(), 1);
  const api::Sequence sequence = context.new_sequence();
  const suri_input input{sizeof input,   sequence.get(), pair.data(), pair.size(), nullptr, 0, 1,
                         segments.data()};
  const api::Stream ranked = load_engine("bert-reranker").rerank(R"({"query": "a", "documents": ["b"]})");
  EXPECT_EQ(context.decode(input, SURI_OUTPUT_SCORE), ranked.result().embedding());
}

TEST(CSequences, EditsChangeTokensAndPositions) {
  const api::Context context(api::Model(model_path("llama")), {.threads = 1});
  const api::Sequence sequence = context.new_sequence();
  context.decode(sequence.input(Ids{10, 11, 12, 13, 14, 15}));
  sequence.remove(1, 3);
  EXPECT_EQ(sequence.tokens(), (Ids{10, 13, 14, 15}));
  sequence.shift(1, 4, -2);
  EXPECT_EQ(sequence.positions(), (Ids{0, 1, 2, 3}));
  sequence.divide(0, 4, 2);
  EXPECT_EQ(sequence.positions(), (Ids{0, 0, 1, 1}));
  sequence.rewind(2);
  EXPECT_EQ(sequence.length(), 2U);
}

TEST(CSequences, BadInputsChangeNothing) {
  const api::Model model(model_path("llama"));
  const api::Context context(model, {.context = 64, .threads = 1});
  const api::Sequence sequence = context.new_sequence();
  const Ids one = {5};
  const suri_input input = sequence.input(one);
  expect_status(SURI_ERROR_ARGUMENT, "outside", [&] { context.decode(sequence.input(Ids{-1})); });
  expect_status(SURI_ERROR_ARGUMENT, "outputs", [&] { context.decode(sequence.input(one, 2)); });
  expect_status(SURI_ERROR_ARGUMENT, "sequence", [&] { context.decode(std::array{input, input}); });
  expect_status(SURI_ERROR_ARGUMENT, "this context",
                [&] { api::Context(model, {.threads = 1}).decode(input); });
  expect_status(SURI_ERROR_LIMIT, "64", [&] { context.decode(sequence.input(Ids(65, 5))); });
  expect_status(SURI_ERROR_ARGUMENT, "range", [&] { sequence.truncate(1); });
  float row = 0;
  EXPECT_EQ(suri_decode(context.get(), &input, 1, SURI_OUTPUT_LOGITS, &row, 1), SURI_ERROR_ARGUMENT);
  EXPECT_EQ(sequence.length(), 0U);
}

// The tokens 0 to 4 have the probabilities 0.1, 0.5, 0, 0.25 and 0.15.
std::vector<suri_candidate> five_candidates() {
  std::vector<suri_candidate> list;
  for (const float share : {0.1F, 0.5F, 0.0F, 0.25F, 0.15F})
    list.push_back({static_cast<api::Token>(list.size()), std::log(share)});
  return list;
}

template <class Function, class... Arguments>
Ids tokens_left(Function function, Arguments... arguments) {
  std::vector<suri_candidate> list = five_candidates();
  api::sample(function, list, arguments...);
  Ids tokens;
  for (const suri_candidate& one : list) tokens.push_back(one.token);
  return tokens;
}

TEST(CSamplers, EachCutsAsDefined) {
  EXPECT_EQ(tokens_left(suri_sample_softmax), (Ids{1, 3, 4, 0}));
  EXPECT_EQ(tokens_left(suri_sample_top_k, 2), (Ids{1, 3}));
  EXPECT_EQ(tokens_left(suri_sample_top_p, 0.8F, 1), (Ids{1, 3, 4}));
  EXPECT_EQ(tokens_left(suri_sample_top_p, 0.1F, 2), (Ids{1, 3}));
  EXPECT_EQ(tokens_left(suri_sample_min_p, 0.4F, 1), (Ids{1, 3}));
  EXPECT_EQ(tokens_left(suri_sample_typical, 0.2F, 1), (Ids{3}));  // its surprise is nearest to the entropy
  EXPECT_EQ(tokens_left(suri_sample_top_choices, 0.2F, 1), (Ids{3, 4, 0}));
  EXPECT_EQ(tokens_left(suri_sample_top_n_sigma, 1.5F), (Ids{1, 3}));
  EXPECT_EQ(tokens_left(suri_sample_temperature, 0.0F), (Ids{1}));
  EXPECT_EQ(tokens_left(suri_sample_mirostat, 2, 2.1F, 0), (Ids{1, 3}));
  const Ids recent = {1, 1, 99};
  EXPECT_EQ(tokens_left(suri_sample_penalties, recent.data(), recent.size(), 1.0F, 0.5F, 0.0F),
            (Ids{3, 1, 4, 0}));
  expect_status(SURI_ERROR_ARGUMENT, "p must", [] { tokens_left(suri_sample_top_p, NAN, 1); });
}

TEST(CSamplers, DrawsFollowTheProbabilities) {
  std::vector<suri_candidate> list = five_candidates();
  std::array<int, 5> counts{};
  for (int counter = 0; counter < 4000; ++counter) ++counts[api::draw(list, 1, counter)];
  EXPECT_NEAR(counts[1], 2000, 130);  // four standard deviations
  EXPECT_EQ(counts[2], 0);
  api::sample(suri_sample_entropy, list, 0.5F, 0.5F, 1.0F);
  EXPECT_NEAR(list[0].probability, 0.25 / (0.01 + 0.25 + 0.0625 + 0.0225), 1e-6);
  list[0].logit = NAN;
  expect_status(SURI_ERROR_ARGUMENT, "logit", [&] { api::draw(list, 1, 0); });
}

}  // namespace capi_test
