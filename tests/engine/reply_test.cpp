#include <nlohmann/json.hpp>

#include "engine/landmarks.h"
#include "engine/rig.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

class Replies : public ::testing::Test {
 protected:
  Request chat(const char* opening, Json fields = Json::object(), const ChatOptions& options = {}) const {
    fields["messages"] = {{{"role", "user"}, {"content", "Hi"}}};
    const ChatFormat format(ChatTemplate(std::string("{{ messages[-1].content }}") + opening, "test"),
                            fixture_.tokenizer);
    return chat_request(format.prepare(fields, options), fixture_.tokenizer, {.max_tokens = 150});
  }

  static Constraint pattern(const char* source) { return {Constraint::Kind::kRegex, source, "test"}; }

  Fixture fixture_{"llama"};
  Rig rig_{fixture_, {.size = 512, .parallel = 3, .threads = 1}};
};

TEST_F(Replies, FollowTheirGrammarAndEndWithItWhateverIsBanned) {
  Request request = request_for(random_text(9, 1), 50);
  request.grammar = compile_constraint(pattern("(é|[0-9]){4}"), fixture_.tokenizer);
  request.completions = 5;
  const std::vector<Result> results = rig_.run_all(request);
  for (const Result& result : results) {
    EXPECT_THAT(result.text, ::testing::MatchesRegex("(é|[0-9]){4}"));
    EXPECT_EQ(result.finish, Finish::kEnd);
    EXPECT_LT(result.logprobs.back().chosen.logprob, 0);  // the model's own
  }
  request.completions = 1;
  request.sampling.seed += 3;
  expect_same_reply(rig_.run_cold(request), results[3]);
}

TEST_F(Replies, CloseTheirReasoningAtItsBudget) {
  for (const int budget : {0, 7}) {
    Request request = chat("<think>", Json::object(), {.constraint = pattern("[a-c]{3}")});
    request.reasoning_budget = budget;
    const Result result = rig_.run(request);
    EXPECT_THAT(result.text, ::testing::MatchesRegex("[a-c]{3}"));
    const Tokens close = request.syntax->reasoning_end;
    const auto closed_at =
        std::search(result.tokens.begin(), result.tokens.end(), close.begin(), close.end()) -
        result.tokens.begin();
    EXPECT_THAT(closed_at, ::testing::AllOf(::testing::Ge(budget),
                                            ::testing::Le(budget + 3)));  // a character is finished first
    EXPECT_EQ(result.reasoning.empty(), budget == 0);
  }
}

TEST_F(Replies, GiveCallsOrSayThatTheyWereCutOff) {
  const Json tools = Json::parse(
      R"([{"name": "set", "parameters": {"properties": {"to": {"const": "0123456789012345678901234567890123456789"}}, "required": ["to"]}}])");
  Request request =
      chat("{# <tool_call><arg_key> #}", {{"tools", tools}, {"tool_choice", {{"name", "set"}}}});
  request.sampling.logit_biases = {{fixture_.tokenizer.encode("\n", {.add_special = false})[0], -HUGE_VALF}};
  const Result whole = rig_.run(request);
  EXPECT_EQ(whole.finish, Finish::kToolCalls);
  ASSERT_EQ(whole.calls.size(), 1U);
  EXPECT_EQ(whole.calls[0].arguments, R"({"to": "0123456789012345678901234567890123456789"})");
  request.stop = {"567"};
  const Result cut = rig_.run(request);
  EXPECT_EQ(cut.finish, Finish::kMaxTokens);
  EXPECT_EQ(cut.calls.at(0).arguments, R"({"to": "01234)");
}

class Guidance : public ForEachModel {};

// With the scale 0, only the negative prompt counts.
TEST_P(Guidance, ReadsBothPromptsOnceInOneSeat) {
  Rig rig(fixture_, {.size = 256, .parallel = 1, .threads = 1});
  Request request = request_for(random_text(30, 1), 12);
  request.sampling.temperature = 0;
  request.negative_prompt = random_text(40, 2);
  request.guidance_scale = 0;
  const Result guided = rig.run(request);
  EXPECT_LE(rig.tokens_read(), 30 + 40 + 2 * 12 + 2);
  EXPECT_NE(guided.tokens, rig.run_cold(request_for(request.prompt, 12)).tokens);
  request.prompt = request.negative_prompt;
  request.guidance_scale = 1;
  EXPECT_EQ(guided.tokens, rig.run_cold(request).tokens);
}

TEST_P(Guidance, GivesTheSameBitsInACrowdedContext) {
  Request request = request_for(random_text(100, 1), 6);
  request.negative_prompt = random_text(90, 2);
  request.guidance_scale = 2.5F;
  Rig rig(fixture_, {.size = 256, .parallel = 2, .threads = 1});
  const Result alone = rig.run(request);
  Stream streams[] = {rig.submit(request_for(random_text(60, 3), 20)), rig.submit(request),
                      rig.submit(request)};
  rig.drain();
  expect_same_reply(streams[1].collect()[0], alone);
  expect_same_reply(streams[2].collect()[0], alone);
}

SURI_FOR_MODELS(Guidance, SURI_DECODERS, "t5");

}  // namespace
}  // namespace suri::testing
