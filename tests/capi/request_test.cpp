#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <numeric>
#include <semaphore>
#include <thread>

#include "capi/support.h"

namespace capi_test {

TEST(CRequests, ThePiecesJoinToTheResult) {
  const api::Stream stream = load_engine().generate(request_with({{"n_probs", 2}}));  // it keeps its engine
  std::string text;
  while (const auto piece = stream.next()) text += piece->text();
  EXPECT_TRUE(stream.is_done());
  const api::Result result = stream.result();
  const Value json = value_of(result.json());
  EXPECT_EQ(result.text(), text);
  EXPECT_EQ(result.finish(), SURI_FINISH_MAX_TOKENS);
  EXPECT_EQ(json["tokens"], Value(result.tokens()));
  EXPECT_EQ(json["usage"]["completion_tokens"], 12);
  EXPECT_EQ(json["logprobs"][11]["top_logprobs"].size(), 2U);
}

TEST(CRequests, ConcurrentOnesEqualTheirSoloRuns) {
  const api::Engine engine = load_engine();
  const auto run = [](const api::Engine& on, int seed) {
    return on.generate(request_with({{"seed", seed}, {"prompt", std::string(3 + 5 * seed, 'a')}}))
        .result()
        .tokens();
  };
  std::vector<std::future<std::vector<api::Token>>> running;
  running.reserve(10);
  for (int seed = 0; seed < 10; ++seed) running.push_back(std::async(std::launch::async, run, engine, seed));
  const api::Engine other = load_engine();
  for (int seed = 0; seed < 10; ++seed) EXPECT_EQ(running[seed].get(), run(other, seed));
}

TEST(CRequests, AChatCallsAToolOrFollowsASchema) {
  const api::Engine engine = load_engine();
  const Value schema = value_of(
      R"({"type": "object", "properties": {"g": {"const": 5}}, "required": ["g"], "additionalProperties": false})");
  const Value chat = {{"messages", {{{"role", "user"}, {"content", "Hi"}}}}, {"seed", 1}};
  Value request = chat;
  request["json_schema"] = schema;
  EXPECT_EQ(value_of(engine.generate(request.dump()).result().text()), Value({{"g", 5}}));

  request = chat;
  request.update({{"tools", {{{"type", "function"}, {"function", {{"name", "f"}, {"parameters", schema}}}}}},
                  {"tool_choice", "required"},
                  {"parallel_tool_calls", false}});
  const api::Engine roomy(api::Model(model_path("llama")), {.threads = 1, .rope_factor = 8});
  const Value result = value_of(roomy.generate(request.dump()).result().json());
  EXPECT_EQ(result["finish"], "tool_calls");
  EXPECT_EQ(result["tool_calls"][0]["name"], "f");
  EXPECT_EQ(value_of(result["tool_calls"][0]["arguments"]), Value({{"g", 5}}));
}

TEST(CRequests, TextsThatWereReadFromWindowsFilesWorkLikeCleanOnes) {
  const api::Engine engine = load_engine();
  const auto reply = [&](const Value& more) {
    Value request = {{"messages", {{{"role", "user"}, {"content", "x"}}}},
                     {"chat_template", "\uFEFF{{ messages[0].content }}\r\n"}};
    request.update(more);
    return value_of(engine.generate(request.dump()).result().json());
  };
  EXPECT_EQ(reply({{"grammar", "\uFEFF# note\r\nroot ::= \"a\" b\r\nb ::= \"b\"\r\n"}})["text"], "ab");
  EXPECT_EQ(reply({{"json_schema", "\uFEFF{\"const\":\r\n1}"}})["text"], "1");
  EXPECT_EQ(reply({{"max_tokens", 1}})["usage"]["prompt_tokens"], 1);
}

TEST(CRequests, BadOnesAreRefusedByField) {
  const api::Engine engine = load_engine();
  const auto refused = [&](suri_status status, const char* words, const std::string& request) {
    expect_status(status, words, [&] { engine.generate(request); });
  };
  refused(SURI_ERROR_ARGUMENT, "request", "{");
  refused(SURI_ERROR_ARGUMENT, "expected an object", "[]");
  refused(SURI_ERROR_ARGUMENT, "either", "{}");
  refused(SURI_ERROR_ARGUMENT, "'temprature'", request_with({{"temprature", 1}}));
  refused(SURI_ERROR_ARGUMENT, "top_k: expected", request_with({{"top_k", "1"}}));
  refused(SURI_ERROR_UNSUPPORTED, "not supported", request_with({{"audio", {1}}}));
  refused(
      SURI_ERROR_UNSUPPORTED, "not supported",
      R"({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a"}}]}]})");
  refused(SURI_ERROR_UNSUPPORTED, "images", R"({"messages": [{"role": "user", "images": ["a"]}]})");
  refused(SURI_ERROR_ARGUMENT, "shcema", request_with({{"response_format", {{"shcema", 1}}}}));
  refused(SURI_ERROR_ARGUMENT, "guidance_scale", request_with({{"negative_prompt", "a"}}));
  refused(SURI_ERROR_LIMIT, "context", request_with({{"prompt", std::vector(5000, 9)}}));
  expect_status(SURI_ERROR_UNSUPPORTED, "rerank",
                [&] { engine.rerank(R"({"query": "a", "documents": []})"); });
}

TEST(CRequests, ALongPromptIsCutOnlyIfAsked) {
  const api::Engine engine(api::Model(model_path("llama")), {.context = 64, .threads = 1});
  std::vector<int> prompt(100);
  std::iota(prompt.begin(), prompt.end(), 10);
  const api::Result cut =
      engine.generate(request_with({{"prompt", prompt}, {"truncate_prompt", true}, {"n_keep", 4}})).result();
  prompt.erase(prompt.begin() + 4, prompt.end() - 30);
  const api::Result given = engine.generate(request_with({{"prompt", prompt}})).result();
  EXPECT_EQ(cut.tokens(), given.tokens());
  EXPECT_EQ(value_of(cut.json())["truncated"], true);
  EXPECT_FALSE(value_of(given.json()).contains("truncated"));
}

TEST(CRequests, CancellingAndClosingEndThem) {
  const api::Engine engine = load_engine();
  const api::Stream first = engine.generate(endless_request());
  const api::Stream second = engine.generate(endless_request());
  first.next();
  first.cancel();
  EXPECT_EQ(first.result().finish(), SURI_FINISH_CANCELLED);

  std::thread caller([&] {
    expect_status(SURI_ERROR_CLOSED, "closed", [&] {
      for (;;) engine.generate(request_with()).result();
    });
  });
  second.next();
  engine.close();
  engine.close();
  caller.join();
  EXPECT_EQ(second.result().finish(), SURI_FINISH_CANCELLED);
  expect_status(SURI_ERROR_CLOSED, "closed", [&] { engine.clear_cache(); });
}

TEST(CRequests, AnEventLoopHearsOfEachPiece) {
  const api::Engine engine = load_engine();
  const std::string expected = engine.generate(request_with()).result().text();
  const auto read_by = [](const api::Stream& stream, auto wait) {
    std::string text;
    while (!stream.is_done() && wait()) {
      while (const auto piece = stream.next(0)) text += piece->text();
    }
    return text;
  };
  for (int round = 0; round < 20; ++round) {
    std::counting_semaphore<> news(0);
    const api::Stream called = engine.generate(request_with());
    suri_stream_on_news(
        called.get(), [](void* data) { static_cast<std::counting_semaphore<>*>(data)->release(); }, &news);
    EXPECT_EQ(read_by(called, [&] { return news.try_acquire_for(std::chrono::seconds(30)); }), expected);

    const api::Stream polled = engine.generate(request_with());
    pollfd watched{.events = POLLIN};
    api::check(suri_stream_descriptor(polled.get(), &watched.fd));
    EXPECT_EQ(read_by(polled, [&] { return poll(&watched, 1, 30000) == 1; }), expected);
  }
}

TEST(CRequests, EmbedsAndReranks) {
  const api::Engine engine = load_engine("bert");
  const api::Stream both = engine.embed(R"({"input": ["a cat", "the dog"]})");
  const std::vector<float> row = both.result(1).embedding();
  EXPECT_EQ(row, engine.embed(R"({"input": "the dog"})").result().embedding());
  EXPECT_NEAR(std::inner_product(row.begin(), row.end(), row.begin(), 0.0), 1, 1e-5);
  EXPECT_GT(engine.embed(R"({"input": "the dog", "pooling": "none"})").result().embedding().size(),
            row.size());
  expect_status(SURI_ERROR_ARGUMENT, "index", [&] { both.result(2); });

  const api::Engine ranker = load_engine("bert-reranker");
  const api::Stream scores = ranker.rerank(R"({"query": "a", "documents": ["b", "c d", "b"]})");
  EXPECT_EQ(scores.result(0).embedding().size(), 1U);
  EXPECT_EQ(scores.result(0).embedding(), scores.result(2).embedding());
  EXPECT_NE(scores.result(0).embedding(), scores.result(1).embedding());
  EXPECT_TRUE(ranker.rerank(R"({"query": "a", "documents": []})").is_done());
  const Value long_second = {{"query", "a"}, {"documents", {"b", std::string(5000, '!'), "c"}}};
  expect_status(SURI_ERROR_LIMIT, "documents[1] has", [&] { ranker.rerank(long_second.dump()); });
}

TEST(CRequests, AStateFileHoldsTheChosenReply) {
  const TempFolder folder;
  const std::string path = folder.path() / "state";
  for (const char* name : {"llama", "granitehybrid"}) {
    const api::Engine engine = load_engine(name);
    std::vector<api::Token> text(20, 9);
    const api::Stream chosen = engine.generate(request_with({{"prompt", text}}));
    std::ranges::copy(chosen.result().tokens(), std::back_inserter(text));
    engine.generate(request_with({{"prompt", std::vector(20, 9)}, {"seed", 8}, {"max_tokens", 20}})).result();
    EXPECT_EQ(engine.save_state(path), 39U) << name;  // the last token was never read
    EXPECT_EQ(engine.save_state(path, chosen), 31U) << name;

    const api::Engine later = load_engine(name);
    EXPECT_EQ(later.load_state(path), std::vector(text.begin(), text.end() - 1));
    const Value resumed = value_of(later.generate(request_with({{"prompt", text}})).result().json());
    EXPECT_EQ(resumed["usage"]["cached_tokens"], 31) << name;
    EXPECT_LE(engine.save_state(path, chosen, 10), 10U);
  }
}

TEST(CRequests, AStateFileHoldsNoWordOfAnotherRequest) {
  const TempFolder folder;
  const std::string path = folder.path() / "state";
  const api::Engine engine = load_engine();
  std::vector<api::Token> text(20, 9);
  const api::Stream chosen = engine.generate(request_with({{"prompt", text}}));
  std::ranges::copy(chosen.result().tokens(), std::back_inserter(text));
  std::vector<api::Token> longer = text;
  longer.resize(60, 33);
  engine.generate(request_with({{"prompt", longer}})).result();
  engine.save_state(path, chosen);
  EXPECT_EQ(engine.load_state(path), text);
  engine.clear_cache();
  EXPECT_EQ(engine.save_state(path, chosen), 0U);
}

TEST(CRequests, NewsMayWaitForALockThatTheReaderHolds) {
  std::mutex mutex;
  const api::Stream stream = load_engine().generate(request_with({{"max_tokens", 100}}));
  suri_stream_on_news(
      stream.get(), [](void* data) { const std::lock_guard lock(*static_cast<std::mutex*>(data)); }, &mutex);
  while (!stream.is_done()) {
    std::this_thread::yield();
    const std::lock_guard lock(mutex);
    stream.next(0);
  }
  EXPECT_EQ(stream.result().tokens().size(), 100U);
}

TEST(CRequests, AHugeBiasForcesItsToken) {
  const Value more = {{"logit_bias", {{70, 1e9}}}, {"typical_p", 0.9}, {"max_tokens", 3}};
  EXPECT_EQ(load_engine().generate(request_with(more)).result().tokens(), std::vector(3, 70));
}

TEST(CRequests, AForkedChildIsRefusedItsParentsEngine) {
  const api::Engine engine = load_engine();
  const pid_t child = fork();
  if (child == 0) {
    suri_stream* stream = nullptr;
    const suri_status status = suri_generate(engine.get(), "{}", &stream);
    suri_release(engine.get());
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), SURI_ERROR_CLOSED);
}

}  // namespace capi_test
