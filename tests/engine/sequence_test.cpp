// The level below requests: batches, forks, edits, state files and the memory plan.

#include <cstring>

#include "base/text_file.h"
#include "engine/edits.h"
#include "engine/rig.h"
#include "engine/state_format.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

using Logits = std::vector<float>;

Logits read(Context& context, Sequence& sequence, const Tokens& tokens,
            const std::vector<int32_t>& positions = {}) {
  Logits logits(context.model().vocabulary);
  context.decode({&sequence, tokens, last_of(tokens), positions}, PassId::kLogits, logits);
  return logits;
}

Logits read_cold(Context& context, const Tokens& tokens, const std::vector<int32_t>& positions = {}) {
  Sequence sequence = context.new_sequence();
  return read(context, sequence, tokens, positions);
}

std::string with_checksum(std::string bytes) {
  const uint64_t sum = XXH3_64bits(bytes.data(), bytes.size() - sizeof sum);
  std::memcpy(&bytes[bytes.size() - sizeof sum], &sum, sizeof sum);
  return bytes;
}

auto near(const Logits& expected) { return ::testing::Pointwise(::testing::FloatNear(1e-3F), expected); }

const ContextOptions kExact{
    .size = 2048, .parallel = 4, .threads = 1, .key_type = TensorType::kF32, .value_type = TensorType::kF32};

class Sequences : public ForEachModel {
 protected:
  Context context_{fixture_.model, kExact};
  Sequence sequence_ = context_.new_sequence();
  Tokens text_ = random_text(300, 1);
  TempFolder folder_;
  std::string path_ = folder_.path() / "chat.state";
};
SURI_FOR_MODELS(Sequences, SURI_DECODERS);

TEST_P(Sequences, ForksGoTheirOwnWaysInOneBatch) {
  read(context_, sequence_, text_);
  Sequence fork = sequence_;
  const Tokens one = random_text(5, 2);
  const Tokens other = random_text(90, 3);
  Logits both(2 * fixture_.model.vocabulary);
  const Input inputs[] = {{&sequence_, one, last_of(one)}, {&fork, other, last_of(other)}};
  context_.decode(inputs, PassId::kLogits, both);
  Logits expected = read_cold(context_, text_ + one);
  std::ranges::copy(read_cold(context_, text_ + other), std::back_inserter(expected));
  EXPECT_EQ(both, expected);
}

TEST_P(Sequences, GoingBackTakesAPointThatEveryLayerHas) {
  read(context_, sequence_, first(text_, 100));
  sequence_.take_snapshot();
  read(context_, sequence_, {text_.begin() + 100, text_.end()});
  if (GetParam() == "llama") {
    EXPECT_EQ(sequence_.resume_point(150), 150);
  } else {
    EXPECT_THAT(error_of<UnsupportedError>([&] { sequence_.truncate(150); }), Mentions("300", "150", "100"));
    EXPECT_EQ(sequence_.size(), 300);
    EXPECT_EQ(sequence_.resume_point(150), 100);
  }
  sequence_.truncate(100);
  EXPECT_EQ(read(context_, sequence_, {7, 8}), read_cold(context_, first(text_, 100) + Tokens{7, 8}));
}

TEST_P(Sequences, ShiftingEveryPositionChangesNothing) {
  read(context_, sequence_, text_);
  Sequence fork = sequence_;
  if (context_.pools().has_blocks()) {
    EXPECT_THAT(error_of<UnsupportedError>([&] {
                  shift_positions(context_, sequence_, {0, 300}, 77);
                }),
                Mentions("recurrent"));
    EXPECT_THAT(error_of<UnsupportedError>([&] {
                  remove_tokens(context_, sequence_, {5, 9});
                }),
                Mentions("recurrent"));
  } else {
    shift_positions(context_, sequence_, {0, 300}, 77);
    EXPECT_EQ(sequence_.next_position(), 377);
    EXPECT_EQ(sequence_.plain_size(), 0);
  }
  const Logits expected = read_cold(context_, text_ + Tokens{7});
  EXPECT_THAT(read(context_, sequence_, {7}), near(expected));
  EXPECT_EQ(read(context_, fork, {7}), expected);
}

TEST_P(Sequences, ARestoredStateGoesOnAsTheSavedOneWould) {
  read(context_, sequence_, first(text_, 100));
  sequence_.take_snapshot();
  read(context_, sequence_, {text_.begin() + 100, text_.end()});
  EXPECT_EQ(StateFiles(context_).save(sequence_, path_), 300);

  Context other(fixture_.model, kExact);
  Sequence neighbour = other.new_sequence();
  read(other, neighbour, random_text(70, 5));
  Sequence restored = StateFiles(other).load(path_);
  EXPECT_EQ(read(other, restored, {7}), read(context_, sequence_, {7}));
  restored.truncate(100);
  EXPECT_EQ(read(other, restored, {7}), read_cold(context_, first(text_, 100) + Tokens{7}));
}

TEST_P(Sequences, ADamagedOrForeignFileIsRefusedAndChangesNothing) {
  read(context_, sequence_, text_);
  StateFiles files(context_);
  files.save(sequence_, path_);
  const std::string whole = read_file(path_);
  const size_t usage = context_.usage().total();
  std::mt19937 random(1);
  for (size_t round = 0; round < 100; ++round) {
    std::string bytes = whole;
    bytes[round < 60 ? round : random() % bytes.size()] ^= 0x10;
    if (round % 5 == 0) bytes = whole.substr(0, round < 60 ? round : random() % bytes.size());
    EXPECT_THAT(error_of([&] { files.load(folder_.write("bad", bytes)); }), Mentions("bad: "));
  }
  EXPECT_EQ(context_.usage().total(), usage);

  const auto refusal = [&](const ModelOptions& settings, const ContextOptions& options) {
    const Fixture loaded(GetParam(), settings);
    Context other(loaded.model, options);
    return error_of([&] { StateFiles(other).load(path_); });
  };
  const std::string epsilon = fixture_.model.architecture + ".attention.layer_norm_rms_epsilon=float:0.5";
  EXPECT_THAT(refusal({.overrides = {epsilon}}, kExact), Mentions("another model"));
  EXPECT_THAT(refusal({.quantize = "q8_0"}, kExact), Mentions("another model"));
  EXPECT_THAT(refusal({}, {}), Mentions("F32 keys", "F16"));
  ContextOptions small = kExact;
  small.size = 200;
  EXPECT_THAT(refusal({}, small), Mentions("300 tokens", "200"));
}

TEST_P(Sequences, AChangedFileWithAGoodChecksumIsRefusedOrUsable) {
  read(context_, sequence_, first(text_, 3));
  sequence_.take_snapshot();
  read(context_, sequence_, first(text_, 67));
  StateFiles files(context_);
  files.save(sequence_, path_);
  const std::string whole = read_file(path_);
  const size_t usage = context_.usage().total();
  // The counts, then what follows the tokens and their positions.
  for (const size_t word : {10, 11, 12, 13, 154, 155, 156, 157, 158, 159, 160, 161, 162, 163}) {
    for (const int32_t value : {-1, 0, 1, 2, 63, 64, 69, 71, INT_MAX}) {
      std::string bytes = whole;
      std::memcpy(&bytes[4 * word], &value, 4);
      try {
        Sequence restored = files.load(folder_.write("changed", with_checksum(bytes)));
        read(context_, restored, {7});
      } catch (const Error& error) {
        EXPECT_THAT(std::string(error.what()), Mentions("changed: "));
      }
      ASSERT_EQ(context_.usage().total(), usage);
    }
  }
}

TEST(StateFiles, APageMustBringTheRowsThatItsTextUses) {
  const Fixture loaded("llama");
  Context context(loaded.model, kExact);
  Sequence sequence = context.new_sequence();
  read(context, sequence, {5, 6});
  const TempFolder folder;
  StateFiles files(context);
  files.save(sequence, folder.path() / "state");
  // All up to the page's first row, then an end row of 0, and room for the checksum.
  const std::string bytes = read_file(folder.path() / "state").substr(0, 96) + std::string(12, '\0');
  EXPECT_THAT(error_of([&] { files.load(folder.write("empty", with_checksum(bytes))); }), Mentions("lacks"));
}

TEST_P(Sequences, ABatchThatFindsNoRoomLeavesTheSnapshots) {
  Context context(fixture_.model, {.threads = 1});
  Sequence sequence = context.new_sequence();
  read(context, sequence, first(text_, 10));
  sequence.take_snapshot();
  read(context, sequence, first(text_, 130));
  std::vector<Sequence> forks(40, sequence);
  std::vector<Input> inputs;
  inputs.reserve(forks.size());
  for (Sequence& fork : forks) inputs.push_back({&fork, std::span(text_).first(1)});
  EXPECT_THAT(error_of<LimitError>([&] { context.decode(inputs, PassId::kLogits, {}); }),
              Mentions("is full"));
  EXPECT_EQ(sequence.resume_point(10), 10);
}

TEST_P(Sequences, ShiftedRepliesGoPastTheContext) {
  Rig rig(fixture_, {.size = 200, .threads = 1});
  Request request = request_for(random_text(150, 1), 400);
  const Result stopped = rig.run(request);
  EXPECT_EQ(stopped.finish, Finish::kContextFull);
  request.context_shift = true;
  const Result shifted = rig.run(request);
  EXPECT_EQ(shifted.tokens.size(), 400U);
  EXPECT_EQ(first(shifted.tokens, 51), stopped.tokens);
}

TEST_P(Sequences, AnEndlessReplyLetsALongPromptPass) {
  Rig rig(fixture_, {.size = 200, .parallel = 2, .threads = 1});
  Request request = request_for(random_text(20, 1), 700);
  request.context_shift = true;
  const Result alone = rig.run(request);
  request.max_tokens = -1;
  Stream endless = rig.submit(request);
  for (int step = 0; step < 300; ++step) rig.scheduler.step();
  Stream waiting = rig.submit(request_for(random_text(190, 2)));
  for (int step = 0; step < 500; ++step) rig.scheduler.step();
  endless.cancel();
  waiting.cancel();
  rig.drain();
  EXPECT_EQ(waiting.collect()[0].finish, Finish::kMaxTokens);
  EXPECT_EQ(first(endless.collect()[0].tokens, 700), alone.tokens);
}

// Keys and values of a first layer depend on nothing before them, so there an edit is exact. The second layer
// of this fixture is cut off by reading it as a NextN layer; its rope is YaRN's.
class OneLayer : public ::testing::Test {
 protected:
  Fixture fixture_{"qwen3", {.overrides = {"qwen3.nextn_predict_layers=int:1"}}};
  Context context_{fixture_.model, kExact};
  Sequence sequence_ = context_.new_sequence();
  Tokens text_ = random_text(200, 1);
  Tokens without_middle_ = first(text_, 10) + Tokens(text_.begin() + 85, text_.end());
};

TEST_F(OneLayer, RemovingAndClosingTheGapEqualsTheShorterText) {
  read(context_, sequence_, text_);
  remove_tokens(context_, sequence_, {10, 85}, true);
  EXPECT_THAT(read(context_, sequence_, {7}), near(read_cold(context_, without_middle_ + Tokens{7})));
}

TEST_F(OneLayer, RemovingAndDividingEqualReadingAtThosePositions) {
  read(context_, sequence_, text_);
  remove_tokens(context_, sequence_, {10, 85});
  divide_positions(context_, sequence_, {0, 125}, 3);
  std::vector<int32_t> positions(126, 199 / 3 + 1);
  for (int row = 0; row < 125; ++row) positions[row] = (row < 10 ? row : row + 75) / 3;
  EXPECT_THAT(read(context_, sequence_, {7}),
              near(read_cold(context_, without_middle_ + Tokens{7}, positions)));
}

TEST_F(OneLayer, AContextShiftKeepsTheStartAndDropsHalfOfTheRest) {
  ContextOptions options = kExact;
  options.size = 200;
  Rig rig(fixture_, options);
  Request request = request_for(text_, 2);
  request.context_shift = true;
  request.keep = 10;
  const Result reply = rig.run(request);
  const Tokens kept = first(text_, 10) + Tokens(text_.begin() + 105, text_.end()) + Tokens{reply.tokens[0]};
  EXPECT_NEAR(reply.logprobs[1].likeliest[0].logprob,
              rig.run_cold(request_for(kept, 1)).logprobs[0].likeliest[0].logprob, 1e-4);
}

TEST(Windows, HoldNoMoreAsTheTextGrows) {
  const Fixture loaded("gemma3");
  Context context(loaded.model, {.threads = 1});
  Sequence sequence = context.new_sequence();
  read(context, sequence, random_text(3 * kPageRows, 1));
  const CacheUsage before = context.usage();
  read(context, sequence, random_text(5 * kPageRows, 2));
  EXPECT_EQ(context.usage().windows, before.windows);
  EXPECT_EQ(context.usage().rows, before.rows / 3 * 8);
  EXPECT_THAT(error_of<UnsupportedError>([&] {
                remove_tokens(context, sequence, {100, 500});
              }),
              Mentions("sliding window"));
}

TEST(Context, AFullCacheOrABadBatchChangesNothing) {
  const Fixture loaded("llama");
  Context context(loaded.model, {.size = 256, .step_tokens = 16, .threads = 1});
  Sequence one = context.new_sequence();
  Sequence other = context.new_sequence();
  const Tokens text = random_text(150, 1);
  const auto refusal = [&](std::vector<Input> inputs) {
    return error_of([&] { context.decode(inputs, PassId::kLogits, {}); });
  };
  EXPECT_THAT(refusal({{&one, text}, {&other, text}}), Mentions("cache is full", "256"));
  EXPECT_THAT(refusal({{&one, text}, {&one, text}}), Mentions("twice"));
  EXPECT_THAT(refusal({{&one, text, last_of(text)}}), Mentions("259 are needed"));
  EXPECT_EQ(one.size() + other.size() + context.usage().total(), 0U);
}

TEST(Plan, TakesTheMostThatFitsOrSaysWhatWould) {
  const Fixture loaded("qwen35");
  const auto backend = suri::make_backend({.threads = 1});
  const auto plan = [&](int size, uint64_t memory) {
    return plan_context(loaded.model, *backend, {.size = size}, memory);
  };
  EXPECT_EQ(plan(0, UINT64_MAX).size, 512);
  EXPECT_EQ(plan(4096, UINT64_MAX).capacity.context, 512);
  const uint64_t memory = plan(320, UINT64_MAX).total_bytes();
  EXPECT_EQ(plan(0, memory).size, 320);
  EXPECT_THAT(error_of<LimitError>([&] { plan(500, memory); }),
              Mentions("500 tokens", "320 tokens would fit"));
  EXPECT_THAT(error_of<LimitError>([&] { plan(0, 1000); }), Mentions("smallest context"));
}

}  // namespace
}  // namespace suri::testing
