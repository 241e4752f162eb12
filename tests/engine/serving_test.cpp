// What a server needs of the scheduler.
#include <thread>

#include "engine/rig.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

using Serving = ForEachModel;
SURI_FOR_MODELS(Serving, SURI_DECODERS);

TEST_P(Serving, AStepLeftHalfDoneSpoilsNothing) {
  Rig rig(fixture_, {.size = 512, .threads = 1});
  const Tokens prompt = random_text(300, 1);
  const Result expected = rig.run_cold(request_for(prompt));
  for (const int stages : {0, 5, 11}) {
    rig.context.cached().clear();
    Sequence sequence = rig.context.new_sequence();
    const auto read = [&](int first, int count) {
      return Input{&sequence, std::span(prompt).subspan(first, count)};
    };
    rig.context.decode(read(0, 70), PassId::kLogits, {});
    sequence.take_snapshot();
    rig.context.decode(read(70, 30), PassId::kLogits, {});
    int asked = 0;
    const Input rest = read(100, 150);
    ASSERT_TRUE(rig.context.cached().make_room([&] {
      return rig.context.demand({&rest, 1}, PassId::kLogits);
    }));
    EXPECT_FALSE(rig.context.run_step({&rest, 1}, PassId::kLogits, {}, [&] { return ++asked > stages; }));
    const int kept = rig.context.pools().has_blocks() ? 70 : 100;
    rig.context.cached().insert(std::move(sequence));
    const Result found = rig.run(request_for(prompt));
    EXPECT_EQ(found.timings.cached_tokens, kept);
    expect_same_reply(found, expected);
  }
}

TEST(Progress, ComesAfterEachStepAndWakesTheReader) {
  const Fixture fixture("llama");
  Rig rig(fixture, {.size = 512, .step_tokens = 100, .threads = 1});
  Request request = request_for(random_text(250, 1), 1);
  request.reports_progress = true;
  Stream stream = rig.submit(request);
  int wakes = 0;
  stream.on_news([&] { ++wakes; });
  std::vector<int> read;
  for (Result piece; !rig.scheduler.idle(); read.push_back(piece.timings.read_tokens)) {
    rig.scheduler.step();
    ASSERT_TRUE(stream.ready() && stream.next(piece));
  }
  EXPECT_EQ(read, (std::vector{100, 200, 250}));
  EXPECT_EQ(wakes, 3);
}

TEST(Channel, OnlySoManyLogprobsWaitToBeRead) {
  const auto shared_count = std::make_shared<std::atomic<size_t>>();
  const auto channel = std::make_shared<Channel>(2, shared_count);
  Stream stream(channel);
  const auto a_third = [](int index) {
    return Result{.index = index,
                  .logprobs = {{.likeliest = std::vector<TokenLogprob>(kMaxUnreadLogprobs / 3)}}};
  };
  Result piece;
  const auto publish_a_third = [&](int index) { return channel->publish(piece = a_third(index)); };
  ASSERT_TRUE(publish_a_third(0) && publish_a_third(1) && stream.next(piece));
  EXPECT_TRUE(publish_a_third(0));
  EXPECT_FALSE(publish_a_third(1));
  ASSERT_TRUE(stream.next(piece) && piece.error);
  EXPECT_THAT(error_of<LimitError>([&] { std::rethrow_exception(piece.error); }),
              Mentions("logprobs", "16777216"));
  EXPECT_TRUE(publish_a_third(0));
  EXPECT_FALSE(Channel(1, shared_count).publish(piece = a_third(0)));
}

TEST(LineWatcher, EndsWithTheLineOnceItsTimeIsUp) {
  LineWatcher watcher({.patience = std::chrono::milliseconds(1)});
  EXPECT_EQ(watcher.find_end("a\nb"), std::nullopt);
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  EXPECT_EQ(watcher.find_end("c"), std::nullopt);
  EXPECT_EQ(watcher.find_end("d\ne"), 2U);
}

}  // namespace
}  // namespace suri::testing
