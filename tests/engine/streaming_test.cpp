#include "engine/ranks.h"
#include "engine/rig.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

TEST(Streaming, WeightsThatDoNotFitStayInTheFile) {
  const Fixture loaded("ling");
  const auto backend = suri::make_backend({.threads = 1});
  Model large = loaded.model;
  // Only its shape is looked at: a vocabulary of a million makes the weights outweigh all else.
  for (Tensor& tensor : large.program.weights) {
    if (tensor.name == "token_embd.weight") tensor.shape[1] = 1 << 20;
  }
  const uint64_t memory = 16 << 20;
  const ContextPlan plan = plan_context(large, *backend, {}, memory);
  EXPECT_GE(plan.streamed_bytes, size_t{64} << 20);
  EXPECT_LE(plan.total_bytes(), memory);
  EXPECT_EQ(plan.size, 512);
  EXPECT_THAT(
      error_of<LimitError>([&] { plan_context(large, *backend, {.weights = {.use_file = false}}, memory); }),
      Mentions("smallest context"));
}

TEST(Streaming, RankZeroKeepsToItsShareOfAMachine) {
  const Fixture loaded("ling");
  Model large = loaded.model;
  for (Tensor& tensor : large.program.weights) {
    if (tensor.name == "token_embd.weight") tensor.shape[1] = 1 << 20;
  }
  const ContextOptions options{.threads = 1, .ranks = {.memory = {16 << 20, 16 << 20}}};
  const ContextPlan plan = plan_context(large, *place_on_ranks(large, options), options, 1 << 30);
  EXPECT_LE(plan.host_bytes(), options.ranks.memory[0]);
  EXPECT_TRUE(plan.fits_gpus());
}

TEST(Streaming, AnotherRankMayLeaveItsWeightsInTheFile) {
  const Fixture loaded("ling");
  Model large = loaded.model;
  for (Tensor& tensor : large.program.weights) {
    if (tensor.name.ends_with("attn_output.weight")) tensor.shape[1] <<= 13;
  }
  ContextOptions options{.threads = 1, .ranks = {.memory = {1 << 30, 16 << 20}}};
  options.gpu.shares = {0, 1};
  const auto backend = place_on_ranks(large, options);
  const ContextPlan plan = plan_context(large, *backend, options, 1 << 30);
  EXPECT_GT(plan.streamed_bytes, 0U);
  EXPECT_TRUE(plan.fits_gpus());
  options.weights.use_file = false;
  EXPECT_THAT(error_of<LimitError>([&] { plan_context(large, *backend, options, 1 << 30); }),
              Mentions("rank 1 needs"));
}

TEST(Streaming, GivesTheSameBitsWhateverStaysInMemory) {
  const Fixture loaded("ling", {.quantize = "q4_0"});
  const Request request = request_for(random_text(120, 1));
  const Result expected = Rig(loaded, {}).run(request);
  for (const size_t resident : {0, 12000}) {
    Rig rig(loaded, {.weights = {.resident_bytes = resident}});
    EXPECT_GT(rig.context.plan().streamed_bytes, 0U);
    expect_same_reply(rig.run(request), expected);
  }
}

}  // namespace
}  // namespace suri::testing
