#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>

#include "engine/engine.h"
#include "engine/landmarks.h"
#include "engine/rig.h"
#include "engine/stop_matcher.h"
#include "support/errors.h"

namespace suri::testing {
namespace {

struct Message {
  std::string role;
  std::string content;
};

class Reuse : public ForEachModel {
 protected:
  int cached(const Request& request) { return rig_.run(request).timings.cached_tokens; }

  Request chat(const std::vector<Message>& messages) const {
    Json list;
    for (const auto& [role, content] : messages) list.push_back({{"role", role}, {"content", content}});
    const ChatFormat format(*load_chat_template(fixture_.checkpoint), fixture_.tokenizer);
    Request request = chat_request(format.prepare({{"messages", list}}), fixture_.tokenizer);
    request.max_tokens = 100;
    request.ignore_end = true;
    return request;
  }

  Rig rig_{fixture_, {.size = 2048, .parallel = 8, .threads = 1}};
  Tokens text_ = random_text(300, 1);
};
SURI_FOR_MODELS(Reuse, SURI_DECODERS);

TEST_P(Reuse, AResentOrExtendedPromptResumesAtItsEnd) {
  const Result reply = rig_.run(request_for(text_, 150));
  EXPECT_EQ(reply.timings.cached_tokens, 0);
  EXPECT_EQ(cached(request_for(text_)), 299);
  EXPECT_GE(cached(request_for(text_ + random_text(9, 2))), 299);
  EXPECT_EQ(cached(request_for(text_ + reply.tokens + random_text(9, 2))), 449);
}

TEST_P(Reuse, AnEditedLastMessageResumesAtItsStart) {
  const std::string system(130, 's');
  const std::string question(150, 'q');
  rig_.run(chat({{"system", system}, {"user", question}}));
  // Before the question come the system turn, of 140 tokens, and its own heading of 6.
  EXPECT_GE(cached(chat({{"system", system}, {"user", "Q" + question}})), 145);
  EXPECT_GE(cached(chat({{"system", system}, {"user", question}, {"assistant", "other"}, {"user", "more"}})),
            295);
}

TEST_P(Reuse, TheEndsOfTurnsCountAsBoundaries) {
  const Tokens history = first(text_, 149) + Tokens{kEndOfTurn};
  rig_.run(request_for(history + random_text(200, 2)));
  EXPECT_GE(cached(request_for(history + random_text(200, 3))), 150);
}

TEST_P(Reuse, WhereTwoTextsPartedAThirdResumes) {
  for (const uint32_t seed : {2, 3}) rig_.run(request_for(first(text_, 101) + random_text(250, seed)));
  EXPECT_GE(cached(request_for(first(text_, 101) + random_text(250, 4))), 101);
}

TEST_P(Reuse, RequestsThatArriveTogetherReadTheirCommonStartOnce) {
  std::vector<Stream> streams;
  for (Token own = 10; own < 16; ++own)
    streams.push_back(rig_.submit(request_for(text_ + Tokens(20, own), 1)));
  rig_.drain();
  EXPECT_EQ(rig_.tokens_read(), 300 + 6 * 20);
}

TEST_P(Reuse, CompletionsForkThePrompt) {
  Request request = request_for(text_, 5);
  request.completions = 4;
  const std::vector<Result> results = rig_.run_all(request);
  EXPECT_EQ(rig_.tokens_read(), 299 + 4 * 5);
  EXPECT_NE(results[0].tokens, results[1].tokens);
}

TEST_P(Reuse, ConversationsThatTakeTurnsEachResumeNearTheirEnd) {
  Rig rig(fixture_, {.size = 2048, .threads = 1});
  std::vector<Message> chats[] = {{{"system", std::string(40, 'a')}}, {{"system", std::string(40, 'b')}}};
  int lengths[] = {0, 0};
  for (int turn = 0; turn < 6; ++turn) {
    std::vector<Message>& messages = chats[turn % 2];
    messages.push_back({"user", std::string(80, 'q')});
    const Request request = chat(messages);
    EXPECT_GE(rig.run(request).timings.cached_tokens, lengths[turn % 2] - 16) << "turn " << turn;
    lengths[turn % 2] = static_cast<int>(request.prompt.size());
    if (turn < 5) messages.push_back({"assistant", "anew"});
  }
  chats[1].back().content = "edited";
  EXPECT_GE(rig.run(chat(chats[1])).timings.cached_tokens, lengths[1] - 80 - 16);
}

TEST_P(Reuse, WhatIsSavedForAPromptHoldsNoOtherText) {
  rig_.run(request_for(text_));
  EXPECT_EQ(rig_.scheduler.fork_longest({.tokens = text_}).size(), 303);
  const Tokens other = first(text_, 250) + Tokens(9, 7);
  EXPECT_LE(rig_.scheduler.fork_longest({.tokens = other}).size(), 250);
}

// As a request whose numbers overflowed would leave them.
TEST_P(Reuse, NaNsInFreePagesAndSlotsReachNobody) {
  for (const TensorType type : {TensorType::kF16, TensorType::kF32, TensorType::kQ8_0, TensorType::kQ4_0}) {
    Rig rig(fixture_, {.size = 512, .threads = 1, .key_type = type, .value_type = type});
    const Result expected = rig.run(request_for(text_));
    const StateLayout& layout = fixture_.model.program.state;
    for (StateId state = 0; state < std::ssize(layout.rows); ++state) {
      const std::vector ones(kPageRows * stored_row_bytes(layout.rows[state], type, type), std::byte{0xFF});
      for (PageId page = 0; page < rig.context.pools().pages(layout.rows[state].group).size(); ++page)
        rig.context.executor().write_rows(state, page, 0, ones);
    }
    for (BlockId block = 0; block < std::ssize(layout.blocks); ++block) {
      for (SlotId slot = 0; slot < rig.context.pools().slots().size(); ++slot)
        rig.context.executor().write_block(block, slot, std::vector(layout.blocks[block].floats, NAN));
    }
    expect_same_reply(rig.run_cold(request_for(text_)), expected);
  }
}

class Scheduling : public ::testing::Test {
 protected:
  Fixture fixture_{"llama"};
  Rig rig_{fixture_, {.size = 2048, .step_tokens = 256, .parallel = 4, .threads = 1}};
};

TEST_F(Scheduling, ChunksAreLargeAloneAndSmallBesideAStream) {
  const Stream alone = rig_.submit(request_for(random_text(400, 1), 100));
  rig_.scheduler.step();
  EXPECT_EQ(rig_.tokens_read(), 256);
  rig_.scheduler.step();
  const Stream beside = rig_.submit(request_for(random_text(400, 2)));
  rig_.scheduler.step();
  EXPECT_EQ(rig_.tokens_read(), 400 + 1 + kChunkBesideStreams);
}

TEST_F(Scheduling, AShortPromptDoesNotWaitForALongOne) {
  const Stream long_one = rig_.submit(request_for(random_text(500, 1)));
  Stream short_one = rig_.submit(request_for(random_text(10, 2)));
  rig_.scheduler.step();
  EXPECT_TRUE(short_one.ready());
}

TEST_F(Scheduling, CancellingTakesEffectBeforeTheNextStep) {
  Stream stream = rig_.submit(request_for(random_text(500, 1)));
  rig_.scheduler.step();
  stream.cancel();
  rig_.scheduler.step();
  EXPECT_EQ(stream.collect()[0].finish, Finish::kCancelled);
  EXPECT_EQ(rig_.tokens_read(), 256);
}

TEST_F(Scheduling, AQueuedRequestIsCancelledWithoutWaitingItsTurn) {
  Request many = request_for(random_text(100, 1), 400);
  many.completions = 8;
  const Stream running = rig_.submit(many);
  Submission early = prepare_generation(rig_.context, rig_.vocabulary, many);
  EXPECT_TRUE(early.jobs.back()->text.empty()) << "each queued completion holds a copy of the prompt";
  early.stream.cancel();
  Stream before = rig_.start(std::move(early));
  Stream after = rig_.submit(many);
  for (Stream* stream : {&before, &after}) {
    stream->cancel();
    rig_.scheduler.step();
    ASSERT_TRUE(stream->ready());
    EXPECT_EQ(stream->collect()[7].finish, Finish::kCancelled);
  }
}

TEST_F(Scheduling, TheLongestUnusedTextIsEvictedFirst) {
  Rig rig(fixture_, {.size = 6 * kPageRows, .threads = 1});
  for (const uint32_t seed : {1, 2, 3, 1, 4}) rig.run(request_for(random_text(120, seed)));
  EXPECT_EQ(rig.run(request_for(random_text(120, 1))).timings.cached_tokens, 119);
  EXPECT_EQ(rig.run(request_for(random_text(120, 2))).timings.cached_tokens, 0);
}

TEST_F(Scheduling, EachOfManyRequestsMayUseTheWholeContext) {
  Rig rig(fixture_, {.size = 256, .parallel = 4, .threads = 1});
  std::vector<Stream> streams;
  for (uint32_t seed = 0; seed < 4; ++seed)
    streams.push_back(rig.submit(request_for(random_text(10, seed), -1)));
  rig.drain();
  EXPECT_GT(rig.scheduler.stats().pauses, 0);
  for (Stream& stream : streams) {
    const Result result = stream.collect()[0];
    EXPECT_EQ(result.finish, Finish::kContextFull);
    EXPECT_EQ(result.tokens.size(), 247U);
  }
}

TEST_F(Scheduling, LogProbabilitiesAreThoseOfTheLogits) {
  Request request = request_for(random_text(100, 1), 3);
  request.prompt_logprobs = 0;
  rig_.run(request_for(request.prompt));  // being cached must not hide the prompt's
  const Result result = rig_.run(request);
  ASSERT_EQ(result.prompt_logprobs.size(), 99U);

  const Tokens text = request.prompt + result.tokens;
  const size_t width = fixture_.model.vocabulary;
  std::vector<float> logits(text.size() * width);
  Sequence sequence = rig_.context.new_sequence();
  rig_.context.decode({&sequence, text, all_of(text)}, PassId::kLogits, logits);
  for (size_t index = 1; index < text.size(); ++index) {
    const float* row = &logits[(index - 1) * width];
    double sum = 0;
    for (size_t token = 0; token < width; ++token) sum += std::exp(row[token]);
    const TokenLogprob found =
        (index < 100 ? result.prompt_logprobs[index - 1] : result.logprobs[index - 100]).chosen;
    EXPECT_EQ(found.token, text[index]);
    EXPECT_NEAR(found.logprob, row[text[index]] - std::log(sum), 1e-5);
  }
}

TEST_F(Scheduling, AStopStringEndsTheReplyBeforeIt) {
  Request request = request_for(random_text(20, 1), 200);
  const std::string whole = rig_.run(request).text;
  const auto is_letter = [](char byte) { return byte > ' ' && byte < 127; };
  const auto pair = std::adjacent_find(whole.begin() + 20, whole.end(),
                                       [&](char a, char b) { return is_letter(a) && is_letter(b); });
  ASSERT_NE(pair, whole.end());
  request.stop = {"never said", std::string(pair, pair + 2)};
  const Result result = rig_.run(request);
  EXPECT_EQ(result.finish, Finish::kStopString);
  EXPECT_EQ(result.stop_string, request.stop[1]);
  EXPECT_EQ(result.text, whole.substr(0, whole.find(request.stop[1])));
}

TEST_F(Scheduling, WhatCouldNeverBeServedIsRefusedAtOnce) {
  const auto refusal = [&](const Request& request) { return error_of([&] { rig_.submit(request); }); };
  EXPECT_THAT(refusal(request_for(random_text(513, 1))), Mentions("513", "512"));
  EXPECT_THAT(refusal(request_for({})), Mentions("empty"));
  EXPECT_THAT(refusal(request_for({259})), Mentions("token 259"));
  EXPECT_THAT(refusal({.prompt = {5}, .completions = 0}), Mentions("completions"));
  EXPECT_THAT(refusal({.prompt = {5}, .context_shift = true, .keep = 511}), Mentions("511", "510"));
  EXPECT_THAT(error_of([&] { rig_.submit(EmbeddingRequest{.inputs = {{{5}}}, .score = true}); }),
              Mentions("no classifier"));
}

TEST_F(Scheduling, DestroyingAnEngineCancelsItsRequests) {
  auto engine =
      std::make_unique<Engine>(fixture_.model, fixture_.tokenizer, ContextOptions{.size = 100, .threads = 1});
  Request endless = request_for({5}, -1);
  endless.context_shift = true;
  Stream running = engine->generate(endless);
  Stream waiting = engine->generate(endless);
  engine.reset();
  EXPECT_EQ(running.collect()[0].finish, Finish::kCancelled);
  EXPECT_EQ(waiting.collect()[0].finish, Finish::kCancelled);
}

TEST(Embeddings, PoolingAndBatching) {
  for (const char* name : {"bert", "llama"}) {
    const Fixture loaded(name);
    Rig rig(loaded, {.parallel = 3, .threads = 1});
    const Tokens text = random_text(7, 1);
    const auto embed = [&](Pooling pooling, int norm) {
      return rig.run_cold(EmbeddingRequest{{{text}}, pooling, norm}).embedding;
    };
    const std::vector<float> rows = embed(Pooling::kNone, -1);
    const auto width = static_cast<ptrdiff_t>(rows.size() / 7);
    EXPECT_EQ(embed(Pooling::kCls, -1), std::vector(rows.begin(), rows.begin() + width));
    EXPECT_EQ(embed(Pooling::kLast, -1), std::vector(rows.end() - width, rows.end()));
    std::vector<float> mean(width);
    for (size_t i = 0; i < rows.size(); ++i) mean[i % width] += rows[i] / 7;
    EXPECT_THAT(embed(Pooling::kMean, -1), ::testing::Pointwise(::testing::FloatNear(1e-5F), mean));
    const std::vector<float> unit = embed(Pooling::kMean, 2);
    EXPECT_NEAR(std::inner_product(unit.begin(), unit.end(), unit.begin(), 0.0), 1, 1e-6);

    const int64_t steps = rig.scheduler.stats().steps;
    rig.run_all(EmbeddingRequest{{{random_text(9, 2)}, {random_text(30, 3)}, {random_text(1, 4)}}});
    EXPECT_EQ(rig.scheduler.stats().steps, steps + 1);
  }
}

TEST(PrefixIndex, HoldsALimitedNumberOfTokens) {
  Pools pools({}, {}, 0);
  PrefixIndex index(pools);
  for (const Token token : {1, 2, 3}) {
    Sequence sequence(pools);
    sequence.commit(Tokens(kMaxCachedTokens / 3 + 1, token));
    index.insert(std::move(sequence));
  }
  EXPECT_EQ(index.size(), 2U);
}

TEST(StopMatcher, FindsWhatASearchOfTheWholeTextWould) {
  std::mt19937 random(1);
  const auto word = [&](size_t length) {
    std::string text(length, 'a');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 2);
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::vector<std::string> stops = {word(3 + random() % 6), word(5), ""};
    const std::string text = word(25);
    std::string expected = text;
    for (size_t end = text.size(); end > 0; --end) {
      const auto cut = [&](const std::string& stop) {
        return text.substr(0, end).ends_with(stop) ? stop.size() : 0;
      };
      if (const size_t longest = std::max(cut(stops[0]), cut(stops[1])))
        expected = text.substr(0, end - longest);
    }
    StopMatcher matcher(stops);
    std::string passed;
    const size_t piece = 1 + random() % 7;
    for (size_t at = 0; at < text.size() && matcher.push(text.substr(at, piece), passed) == nullptr;)
      at += piece;
    matcher.flush(passed);
    ASSERT_EQ(passed, expected);
  }
}

}  // namespace
}  // namespace suri::testing
