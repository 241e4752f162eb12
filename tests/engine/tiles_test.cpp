// How the scheduler and the cache treat pictures, whatever encodes them.
#include "engine/noise_vision.h"
#include "engine/rig.h"
#include "engine/state_file.h"

namespace suri::testing {
namespace {

class Tiles : public ForEachModel {
 protected:
  ContextOptions options(int step_tokens = 512, int size = 600) const {
    return {.size = size,
            .step_tokens = step_tokens,
            .parallel = 3,
            .threads = 1,
            .vision = std::make_shared<NoiseVision>(fixture_.model, GetParam() == "gemma3")};
  }

  // Text, two tiles that touch, and text again.
  Request question(uint64_t picture, int max_tokens = 6) const {
    Request request = request_for(random_text(40, 1), max_tokens);
    const int columns = GetParam() == "qwen35" ? 6 : 0;
    add_noise_tile(request, picture, 48, columns);
    add_noise_tile(request, picture + 100, 30, columns);
    request.prompt = request.prompt + random_text(20, 2);
    request.sampling.repeat_penalty = 1.2F;
    request.sampling.dry_multiplier = 0.5F;
    return request;
  }
};
SURI_FOR_MODELS(Tiles, "llama", "gemma3", "qwen35");

TEST_P(Tiles, GiveTheSameBitsInAnyChunksAndAmongOtherRequests) {
  Rig solo(fixture_, options());
  for (const int step_tokens : {5, 50, 100}) {
    Rig rig(fixture_, options(step_tokens));
    Stream talk = rig.submit(request_for(random_text(5, 3), 60));
    Stream one = rig.submit(question(1));
    Stream other = rig.submit(question(2));
    rig.drain();
    const Result about_one = one.collect()[0];
    const Result about_other = other.collect()[0];
    expect_same_reply(about_one, solo.run_cold(question(1)));
    expect_same_reply(about_other, solo.run_cold(question(2)));
    EXPECT_FALSE(about_one.logprobs == about_other.logprobs);
  }
}

TEST_P(Tiles, AreNotEncodedAgainForAFollowUpEvenAfterARestart) {
  Rig rig(fixture_, options());
  Request next = question(1);
  next.prompt = next.prompt + rig.run(question(1)).tokens + random_text(10, 4);
  const TempFolder folder;
  StateFiles(rig.context)
      .save(rig.scheduler.fork_longest({.tokens = question(1).prompt}), folder.path() / "state");
  const Result warm = rig.run(next);
  EXPECT_EQ(rig.scheduler.stats().tiles_encoded, 2);
  expect_same_reply(warm, rig.run_cold(next));

  Rig restarted(fixture_, options());
  restarted.context.cached().insert(StateFiles(restarted.context).load(folder.path() / "state"));
  expect_same_reply(restarted.run(next), warm);
  EXPECT_EQ(restarted.scheduler.stats().tiles_encoded, 0);
  EXPECT_LE(restarted.run(question(2)).timings.cached_tokens, 40);
}

TEST_P(Tiles, MayStartAndEndAPromptAndBeSharedByCompletions) {
  Rig rig(fixture_, options());
  Request request = request_for({});
  add_noise_tile(request, 7, 48);
  request.completions = 3;
  const std::vector<Result> results = rig.run_all(request);
  request.completions = 1;
  request.sampling.seed += 2;
  expect_same_reply(results[2], rig.run_cold(request));
}

TEST_P(Tiles, AreDroppedWholeByAContextShift) {
  Request request = question(1, 150);
  request.context_shift = true;
  request.keep = 45;  // inside the first tile
  Rig rig(fixture_, options(512, 160));
  const Result result = rig.run(request);
  EXPECT_EQ(result.tokens.size(), 150U);
  expect_same_reply(result, Rig(fixture_, options(7, 160)).run(request));
}

TEST_P(Tiles, NeedTheirEncoderAndTheirPlace) {
  Rig rig(fixture_, options());
  Request request = question(1);
  request.tiles.pop_back();
  EXPECT_THAT(error_of([&] { rig.submit(request); }), Mentions("outside the model's vocabulary"));
  Stream taken = rig.submit(question(1));
  rig.context.set_vision(nullptr);
  EXPECT_THAT(error_of([&] { rig.submit(question(1)); }), Mentions("no encoder of pictures"));
  rig.drain();
  EXPECT_EQ(taken.collect()[0].tokens.size(), 6U);
}

TEST(TilePositions, SpreadOverTheGridAndGoOnFromItsLongerSide) {
  Request request{.prompt = {5, 6}};
  add_noise_tile(request, 1, 6, 2);
  request.prompt.push_back(7);
  add_noise_tile(request, 2, 4, 4);
  const std::vector<Position> expected = {{0, 0, 0}, {1, 1, 1}, {2, 2, 2}, {2, 2, 3},   {2, 3, 2},
                                          {2, 3, 3}, {2, 4, 2}, {2, 4, 3}, {5, 5, 5},   {6, 6, 6},
                                          {6, 6, 7}, {6, 6, 8}, {6, 6, 9}, {10, 10, 10}};
  for (int index = 0; index < std::ssize(expected); ++index)
    EXPECT_EQ(position_among(request.tiles, index), expected[index]) << index;
}

}  // namespace
}  // namespace suri::testing
