// Random traffic over every kind of state. Each reply must equal its solo cold run, bit for bit.
#include <thread>

#include "base/error.h"
#include "engine/engine.h"
#include "engine/rig.h"
#include "engine/state_file.h"

namespace suri::testing {
namespace {

// Makes requests that resend, extend, edit and branch from earlier texts, as chat clients do.
class Client {
 public:
  Client(const Model& model, int max_length, uint32_t seed)
      : model_(model), max_length_(max_length), random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }

  Tokens prompt() {
    Tokens text = texts_.empty() || below(5) == 0 ? Tokens{} : texts_[below(static_cast<int>(texts_.size()))];
    if (!text.empty() && below(3) == 0) text.resize(1 + below(static_cast<int>(text.size())));
    if (text.empty() || below(4) != 0)
      text = text + random_text(1 + below(120), random_()) + Tokens{kEndOfTurn, 1};
    texts_.push_back(first(text, max_length_ - below(40)));
    return texts_.back();
  }

  Request request() {
    Request request = request_for(prompt(), below(4) == 0 ? below(250) : below(30));
    request.sampling.seed = random_();
    request.completions = below(4) == 0 ? 2 + below(3) : 1;
    request.ignore_end = below(4) != 0;
    request.use_cache = below(12) != 0;
    request.context_shift = below(3) == 0;
    request.keep = below(2) * below(100);
    if (below(8) == 0 && !model_.decoder_start) request.prompt_logprobs = 1;
    return request;
  }

  EmbeddingRequest embedding() {
    EmbeddingRequest request{.pooling = static_cast<Pooling>(below(4))};
    for (int count = 1 + below(3); count > 0; --count) request.inputs.push_back({prompt()});
    return request;
  }

  void remember(const Tokens& text) { texts_.push_back(first(text, max_length_ - 1)); }

 private:
  const Model& model_;
  int max_length_;
  std::mt19937 random_;
  std::vector<Tokens> texts_;
};

// A cancelled reply is the start of the whole one.
void expect_like_solo(Rig& solo, Request request, const std::vector<Result>& results) {
  request.completions = 1;
  for (const Result& result : results) {
    const Result expected = solo.run_cold(request);
    if (result.finish == Finish::kCancelled) {
      EXPECT_EQ(result.tokens, first(expected.tokens, result.tokens.size()));
      EXPECT_TRUE(expected.text.starts_with(result.text));
    } else {
      expect_same_reply(result, expected);
    }
    ++request.sampling.seed;
    request.prompt_logprobs.reset();
  }
}

void expect_like_solo(Rig& solo, const EmbeddingRequest& request, const std::vector<Result>& results) {
  for (const Result& result : results) {
    if (result.finish == Finish::kCancelled) continue;
    expect_same_reply(result,
                      solo.run_cold(EmbeddingRequest{{request.inputs[result.index]}, request.pooling}));
  }
}

class Traffic : public ForEachModel {
 protected:
  bool generates() const { return fixture_.model.program.passes.contains(PassId::kLogits); }

  // One round with its own sizes. Returns how often jobs were paused, and how many tokens were cached.
  std::pair<int64_t, int64_t> run_round(uint32_t seed) {
    std::mt19937 random(seed);
    const auto pick = [&](auto... choices) { return std::array{choices...}[random() % sizeof...(choices)]; };
    const TensorType type = pick(TensorType::kF16, TensorType::kF32, TensorType::kQ8_0, TensorType::kQ4_0);
    ContextOptions options{
        .size = pick(200, 320, 500, 900), .threads = 1, .key_type = type, .value_type = type};
    const bool crowded = seed == 2 || seed == 3;  // so that even a short run pauses some requests
    if (crowded) options.size = 320;
    options.speculation = kNoDrafts;
    Rig solo(fixture_, options);
    options.speculation = {.limits = {.most = pick(2, 5, 16)}, .adapts = seed % 4 == 0};
    if (seed % 3 == 0 && generates() && !fixture_.model.decoder_start) {
      // With a coarse cache, the model agrees with itself only most of the time.
      options.speculation.draft_model = build_draft_model(fixture_.checkpoint, fixture_.tokenizer);
      options.speculation.value_type = TensorType::kQ4_0;
    }
    options.step_tokens = pick(3, 50, 512);
    options.parallel = crowded ? 8 : pick(1, 3, 8);
    options.threads = pick(1, 2);
    if (random() % 3 == 0) options.snapshot_bytes = pick(0, 40000);
    Rig rig(fixture_, options);
    StateFiles files(rig.context);
    const TempFolder folder;
    const std::string path = folder.path() / "state";

    Client client(fixture_.model, rig.context.max_length(), seed);
    std::vector<std::pair<Request, Stream>> replies;
    std::vector<std::pair<EmbeddingRequest, Stream>> embeddings;
    for (int turn = 0; turn < 60; ++turn) {
      const int action = client.below(20);
      if (action < 2 || (action < 12 && !generates())) {
        EmbeddingRequest request = client.embedding();
        embeddings.emplace_back(request, rig.submit(request));
      } else if (action < 12) {
        Request request = client.request();
        replies.emplace_back(request, rig.submit(request));
      } else if (action < 14 && !replies.empty()) {
        replies[replies.size() - 1 - client.below(std::min<int>(replies.size(), 4))].second.cancel();
      } else if (action == 14 && !embeddings.empty()) {
        embeddings.back().second.cancel();
      } else if (action < 17 && !replies.empty()) {
        save(rig, files, replies[client.below(static_cast<int>(replies.size()))].first.prompt, path, client);
      } else if (std::filesystem::exists(path)) {
        if (client.below(2) == 0) rig.context.cached().clear();
        restore(rig, files, path);
      }
      for (int steps = client.below(3) * client.below(40); steps > 0; --steps) rig.scheduler.step();
    }
    rig.drain();

    int64_t cached = 0;
    for (auto& [request, stream] : replies) {
      const std::vector<Result> results = stream.collect();
      expect_like_solo(solo, request, results);
      cached += results[0].timings.cached_tokens;
    }
    for (auto& [request, stream] : embeddings) expect_like_solo(solo, request, stream.collect());
    rig.context.cached().clear();
    EXPECT_EQ(rig.context.usage().total(), 0U) << "pages or slots have leaked";
    EXPECT_EQ(rig.context.pools().snapshot_count(), 0);
    return {rig.scheduler.stats().pauses, cached};
  }

  static void save(Rig& rig, StateFiles& files, const Tokens& prompt, const std::string& path,
                   Client& client) {
    std::optional<Sequence> sequence;
    try {
      sequence = rig.scheduler.fork_longest(rig.context.query_for(prompt));
    } catch (const ArgumentError&) {
      return;  // it has been evicted, or has not started
    }
    files.save(*sequence, path);
    if (sequence->source().empty() && sequence->size() > 0)
      client.remember({sequence->tokens().begin(), sequence->tokens().end()});
  }

  static void restore(Rig& rig, StateFiles& files, const std::string& path) {
    try {
      rig.context.cached().insert(files.load(path));
    } catch (const LimitError&) {
      EXPECT_FALSE(rig.scheduler.idle()) << "only running requests may keep a file out";
    }
  }
};
// The families add latent rows, chunks, rows that layers share, convolutions alone, and the other scans.
SURI_FOR_MODELS(Traffic, SURI_DECODERS, "gpt2", "t5", "bert", "families/deepseek3", "families/llama4",
                "families/gemma4", "families/lfm2", "families/mamba", "families/rwkv7.gguf",
                "drafting/glm4moe", "drafting/qwen35");

// The variable SURI_TRAFFIC_ROUNDS asks for a longer run.
TEST_P(Traffic, EveryReplyEqualsItsSoloColdRun) {
  const char* asked = std::getenv("SURI_TRAFFIC_ROUNDS");
  int64_t pauses = 0;
  int64_t cached = 0;
  for (int seed = 1; seed <= (asked != nullptr ? std::stoi(asked) : 8) && !HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const auto [paused, reused] = run_round(seed);
    pauses += paused;
    cached += reused;
  }
  if (!generates()) return;
  EXPECT_GT(cached, 0);
  // A model with windows or recurrent layers alone keeps no pages that could run out.
  if (GetParam() != "mistral" && GetParam() != "families/mamba" && GetParam() != "families/rwkv7.gguf") {
    EXPECT_GT(pauses, 0);
  }
}

TEST_P(Traffic, ManyThreadsShareAnEngine) {
  const ContextOptions options{.size = 400, .step_tokens = 64, .parallel = 4, .threads = 2};
  Engine engine(fixture_.model, fixture_.tokenizer, options);
  const TempFolder folder;
  const auto act_as_client = [&](uint32_t seed) {
    Rig solo(fixture_, {.size = options.size, .threads = 1, .speculation = kNoDrafts});
    Client client(fixture_.model, options.size, seed % 2);  // pairs of threads send the same texts
    for (int turn = 0; turn < 6; ++turn) {
      const EmbeddingRequest embedding = client.embedding();
      Stream vectors = engine.embed(embedding);
      if (generates()) {
        const Request request = client.request();
        Stream reply = engine.generate(request);
        if (turn % 3 == static_cast<int>(seed % 3) && reply.ready(std::chrono::milliseconds(5)))
          reply.cancel();
        expect_like_solo(solo, request, reply.collect());
        try {
          const std::string path = folder.path() / std::to_string(seed);
          engine.save_state(path, request.prompt);
          engine.load_state(path);
        } catch (const Error& error) {
          EXPECT_TRUE(std::string_view(error.what()).find("no state") != std::string::npos ||
                      std::string_view(error.what()).find("no room") != std::string::npos)
              << error.what();
        }
      }
      expect_like_solo(solo, embedding, vectors.collect());
    }
  };
  std::vector<std::thread> threads;
  for (uint32_t seed = 0; seed < 4; ++seed) threads.emplace_back(act_as_client, seed);
  for (std::thread& thread : threads) thread.join();
  engine.clear_cache();
  EXPECT_EQ(engine.stats().cache_bytes, 0U);
}

}  // namespace
}  // namespace suri::testing
