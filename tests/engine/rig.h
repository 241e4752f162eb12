#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "engine/embedding_job.h"
#include "engine/generation_job.h"
#include "engine/scheduler.h"
#include "support/files.h"

namespace suri::testing {

using Tokens = std::vector<Token>;

inline constexpr Token kEndOfTurn = 2;  // in the fixtures' byte tokenizer

// One of the tiny models of tests/fixtures/models, or any other by its path from tests/fixtures.
struct Fixture {
  explicit Fixture(const std::string& name, const ModelOptions& options = {})
      : checkpoint(open_checkpoint(fixture(name.find('/') == std::string::npos ? "models/" + name : name))),
        model(build_model(checkpoint, options)),
        tokenizer(checkpoint) {}

  Checkpoint checkpoint;
  Model model;
  Tokenizer tokenizer;
};

// A scheduler that the test steps itself.
struct Rig {
  Rig(const Fixture& loaded, const ContextOptions& options, const std::shared_ptr<Backend>& backend = nullptr)
      : tokenizer(loaded.tokenizer), vocabulary(tokenizer), context(loaded.model, options, backend) {}

  Stream start(Submission submission) {
    scheduler.add(std::move(submission.jobs));
    return std::move(submission.stream);
  }
  Stream submit(Request request) {
    return start(prepare_generation(context, vocabulary, std::move(request)));
  }
  Stream submit(EmbeddingRequest request) { return start(prepare_embedding(context, std::move(request))); }

  void drain() {
    for (int steps = 0; !scheduler.idle(); ++steps) {
      if (steps == 100000) throw std::logic_error("the scheduler makes no progress");
      scheduler.step();
    }
  }

  template <class AnyRequest>
  std::vector<Result> run_all(AnyRequest request) {
    Stream stream = submit(std::move(request));
    drain();
    return stream.collect();
  }
  Result run(Request request) { return run_all(std::move(request))[0]; }

  // With nothing cached and nothing beside it.
  template <class AnyRequest>
  Result run_cold(AnyRequest request) {
    context.cached().clear();
    return run_all(std::move(request))[0];
  }

  int64_t tokens_read() const { return scheduler.stats().tokens_read; }

  const Tokenizer& tokenizer;
  const IndexedTokenizer vocabulary;
  Context context;
  Scheduler scheduler{context};
};

inline const SpeculationOptions kNoDrafts{.lookup = false, .forced = false, .next_n = false};

inline Tokens random_text(int count, uint32_t seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (Token& token : tokens) token = 3 + static_cast<Token>(random() % 256);
  return tokens;
}

inline Tokens operator+(Tokens text, const Tokens& more) {
  text.insert(text.end(), more.begin(), more.end());
  return text;
}

inline Tokens first(const Tokens& text, size_t count) {
  return {text.begin(), text.begin() + std::min(count, text.size())};
}

// Its log-probabilities show any bit that differs.
inline Request request_for(Tokens prompt, int max_tokens = 4) {
  return {.prompt = std::move(prompt), .max_tokens = max_tokens, .ignore_end = true, .logprobs = 2};
}

inline void expect_same_reply(const Result& found, const Result& expected) {
  EXPECT_EQ(found.tokens, expected.tokens);
  EXPECT_EQ(found.text, expected.text);
  EXPECT_TRUE(found.logprobs == expected.logprobs);
  EXPECT_TRUE(found.prompt_logprobs == expected.prompt_logprobs);
  EXPECT_EQ(found.embedding, expected.embedding);
  EXPECT_EQ(found.finish, expected.finish);
}

class ForEachModel : public ::testing::TestWithParam<std::string> {
 protected:
  Fixture fixture_{GetParam(), {.drafts = true}};
};

inline std::string name_of_model(const std::string& path) {
  return std::filesystem::path(path).stem().string() + (path.starts_with("drafting/") ? "_next_n" : "");
}

#define SURI_FOR_MODELS(Suite, ...)                                       \
  INSTANTIATE_TEST_SUITE_P(Models, Suite, ::testing::Values(__VA_ARGS__), \
                           [](const auto& test) { return suri::testing::name_of_model(test.param); })

// All rows, windows alone, windows beside all rows, and the two recurrent hybrids.
#define SURI_DECODERS "llama", "mistral", "gemma3", "granitehybrid", "qwen35"

}  // namespace suri::testing
