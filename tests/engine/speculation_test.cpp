#include <nlohmann/json.hpp>

#include "base/json.h"
#include "constraint/constraint.h"
#include "engine/rig.h"
#include "engine/state_file.h"

namespace suri::testing {
namespace {

ContextOptions drafting_with(SpeculationOptions speculation) {
  return {.size = 400,
          .parallel = 2,
          .threads = 1,
          .key_type = TensorType::kF32,
          .value_type = TensorType::kF32,
          .speculation = std::move(speculation)};
}

Tokens tokens_of(const Guesses& guesses) {
  Tokens tokens;
  for (const Guess& guess : guesses) tokens.push_back(guess.token);
  return tokens;
}

Tokens looked_up(const Tokens& text, int most) {
  Guesses guesses;
  Lookup lookup;
  lookup.guess(text, most, guesses);
  return tokens_of(guesses);
}

TEST(Lookup, FollowsTheLongestMatchAndOfEqualOnesTheLatest) {
  EXPECT_EQ(looked_up({1, 2, 3, 4, 9, 2, 5, 1, 2}, 2), (Tokens{3, 4}));
  EXPECT_EQ(looked_up({2, 3, 9, 2, 5, 8, 2}, 2), (Tokens{5, 8}));
  EXPECT_EQ(looked_up({7, 1, 2, 1}, 5), (Tokens{2, 1, 2, 1, 2}));
  EXPECT_EQ(looked_up({1, 2, -5, 1}, 3), (Tokens{2}));
  EXPECT_EQ(looked_up({1, 2, 3}, 3), Tokens{});
  EXPECT_EQ(looked_up({1}, 3), Tokens{});
}

TEST(StepCost, LearnsWhatATokenCostsWhileTheContextGrows) {
  for (const double cost : {0.05, 0.4}) {
    StepCost learnt;
    for (int step = 0; step < 200; ++step) {
      const int tokens = 1 + step * 7 % 5;
      learnt.note_step(tokens, (1 + cost * (tokens - 1)) * (1 + step / 1000.0));
    }
    EXPECT_NEAR(learnt.of_token(), cost, 0.01);
  }
}

TEST(Outlook, AsksForSurerGuessesUnderLoad) {
  const StepCost cost;
  EXPECT_TRUE((Outlook{1, cost.of_step(1)}.gains_by(0.5, cost.of_token())));
  EXPECT_FALSE((Outlook{16, cost.of_step(16)}.gains_by(0.5, cost.of_token())));
}

class Drafts : public ForEachModel {
 protected:
  // Returns the timings, once it has checked the reply against one without drafts.
  Timings run_with(SpeculationOptions speculation, const Request& request) {
    Rig rig(fixture_, drafting_with(std::move(speculation)));
    const Result result = rig.run(request);
    expect_same_reply(result, Rig(fixture_, drafting_with(kNoDrafts)).run(request));
    steps_ = rig.scheduler.stats().steps;
    tokens_read_ = rig.tokens_read();
    return result.timings;
  }

  int64_t steps_ = 0;
  int64_t tokens_read_ = 0;
};
SURI_FOR_MODELS(Drafts, SURI_DECODERS);

TEST_P(Drafts, OfTheModelItselfAreAllAcceptedEvenWhenItSamples) {
  Request request = request_for(random_text(100, 1), 81);
  request.sampling.seed = 5;
  const auto itself = build_draft_model(fixture_.checkpoint, fixture_.tokenizer);
  const Timings timings = run_with({.lookup = false,
                                    .draft_model = itself,
                                    .key_type = TensorType::kF32,
                                    .value_type = TensorType::kF32,
                                    .limits = {.most = 7},
                                    .adapts = false},
                                   request);
  EXPECT_GE(timings.drafted_tokens, 65);
  EXPECT_EQ(timings.accepted_tokens, timings.drafted_tokens);
  EXPECT_LT(steps_, 20);
}

TEST_P(Drafts, ThatAreWrongNeverCauseThePromptToBeReadAgain) {
  const Fixture other("qwen35");
  const Timings timings = run_with({.draft_model = build_draft_model(other.checkpoint, fixture_.tokenizer),
                                    .key_type = TensorType::kQ4_0,
                                    .value_type = TensorType::kQ4_0,
                                    .limits = {.most = 4},
                                    .adapts = false},
                                   request_for(random_text(300, 1), 30));
  EXPECT_LT(timings.accepted_tokens, timings.drafted_tokens);
  EXPECT_LE(tokens_read_, 300 + 30 * (1 + 4 + 8));
}

TEST_P(Drafts, ComeFromATextThatRepeatsAndStopWhereTheReplyDoes) {
  Request request = request_for(random_text(20, 1), 100);
  request.sampling.logit_biases = {{50, 100}};
  const Timings timings = run_with({}, request);
  EXPECT_GT(timings.accepted_tokens, 60);
  request.stop = {std::string(30, fixture_.tokenizer.piece(50)[0])};
  EXPECT_EQ(run_with({}, request).generated_tokens, 30);
  request.draft_limits = {.most = 0};
  EXPECT_EQ(run_with({}, request).drafted_tokens, 0);
  request.draft_limits = {.most = 3, .least = 4};
  EXPECT_EQ(run_with({}, request).drafted_tokens, 0);
}

TEST_P(Drafts, ComeFromWhatAGrammarForces) {
  Request request = request_for(random_text(20, 1), 100);
  request.grammar = compile_constraint(
      {Constraint::Kind::kRegex, "[a-z]{3} is the word, and [0-9]+é the number", "test"}, fixture_.tokenizer);
  const Timings timings = run_with({.lookup = false, .adapts = false}, request);
  EXPECT_GE(timings.accepted_tokens, 16);
  EXPECT_EQ(timings.accepted_tokens, timings.drafted_tokens);
}

TEST(ForcedText, ThatLeadsPastALimitEndsNoReplyThatStopsShortOfIt) {
  const Fixture llama("llama");
  Request request = request_for(random_text(20, 1));
  request.grammar = compile_constraint(
      {Constraint::Kind::kGbnf, R"(root ::= "abcdefghijkl" ("x"?){1100000})", "test"}, llama.tokenizer);
  Rig rig(llama, drafting_with({}));
  Stream neighbour = rig.submit(request_for(random_text(20, 2), 8));
  EXPECT_EQ(rig.run(request).text, "abcd");
  EXPECT_EQ(neighbour.collect()[0].tokens.size(), 8);
}

TEST(DraftModels, NeedTheSameVocabularyAndADecoder) {
  const Fixture llama("llama");
  const TempFolder folder;
  std::filesystem::copy(fixture("models/llama"), folder.path());
  Json words = read_json_file(folder.path() / "tokenizer.json");
  for (const char* pair : {"ab", "cd", "ef"})
    std::swap(words["model"]["vocab"][std::string(1, pair[0])],
              words["model"]["vocab"][std::string(1, pair[1])]);
  folder.write("tokenizer.json", words.dump());
  const Tokenizer other(open_checkpoint(folder.path()));
  EXPECT_THAT(error_of([&] { build_draft_model(Fixture("bert").checkpoint, llama.tokenizer); }),
              Mentions("must be a decoder"));
  EXPECT_THAT(error_of([&] { build_draft_model(llama.checkpoint, other); }), Mentions("another vocabulary"));
}

class NextNLayer : public ForEachModel {};
SURI_FOR_MODELS(NextNLayer, "drafting/ling", "drafting/glm4moe", "drafting/qwen35");

// The prompt comes in chunks, and the drafts cross into a new page.
TEST_P(NextNLayer, GuessesAsTransformersDoes) {
  const Json expected = read_json_file(fixture(GetParam() + "/drafts.json"));
  const Tokens text = expected["text"];
  const size_t prompt = text.size() - expected["drafts"].size();
  ContextOptions options = drafting_with({.lookup = false, .limits = {.most = 3}, .adapts = false});
  options.step_tokens = 25;
  Rig rig(fixture_, options);
  Request request{.prompt = first(text, prompt), .max_tokens = 100};
  request.sampling.temperature = 0;
  Submission submission = prepare_generation(rig.context, rig.vocabulary, request);
  const Job& job = *submission.jobs[0];
  const Stream stream = rig.start(std::move(submission));
  int compared = 0;
  for (rig.scheduler.step(); job.text.size() < text.size(); rig.scheduler.step()) {
    ASSERT_EQ(job.text, first(text, job.text.size()));
    if (job.drafts.by_model.empty()) continue;
    const Tokens guesses = expected["drafts"][job.drafts.guessed_at - prompt - 1];
    EXPECT_EQ(tokens_of(job.drafts.by_model), guesses) << "after " << job.drafts.guessed_at;
    ++compared;
  }
  EXPECT_GE(compared, 18);
}

TEST_P(NextNLayer, ChangesNoBitAndNoStateFile) {
  const Fixture plain(GetParam());
  Rig with(fixture_, drafting_with({.adapts = false}));
  Rig without(plain, drafting_with(kNoDrafts));
  Request request = request_for(random_text(70, 1), 20);
  request.prompt_logprobs = 1;
  const Result drafted = with.run(request);
  EXPECT_GT(drafted.timings.drafted_tokens, 0);
  expect_same_reply(drafted, without.run(request));

  const TempFolder folder;
  request = request_for(request.prompt + drafted.tokens + random_text(5, 2), 20);
  for (const auto& [from, to] : {std::pair(&with, &without), std::pair(&without, &with)}) {
    StateFiles(from->context)
        .save(from->scheduler.fork_longest({.tokens = request.prompt}), folder.path() / "state");
    const Result cold = to->run_cold(request);
    to->context.cached().clear();
    to->context.cached().insert(StateFiles(to->context).load(folder.path() / "state"));
    const Result warm = to->run(request);
    EXPECT_GE(warm.timings.cached_tokens, 69);
    expect_same_reply(warm, cold);
  }
}

}  // namespace
}  // namespace suri::testing
