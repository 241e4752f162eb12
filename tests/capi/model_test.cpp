#include "capi/support.h"

namespace capi_test {

std::string gguf_path() { return model_path("../families/rwkv7.gguf"); }

TEST(CModel, TokenizesAndTellsItsFacts) {
  const api::Model model(gguf_path());
  const std::string text("na\xC3\xAFve\0!", 8);
  const std::vector<api::Token> tokens = model.tokenize(text, 0);
  EXPECT_EQ(model.detokenize(tokens), text);
  std::string pieces;
  for (const api::Token token : tokens)
    pieces.append(model.describe(token).piece, model.describe(token).piece_size);
  EXPECT_EQ(pieces, text);

  const Value info = value_of(model.info());
  const Value file = value_of(api::file_info(gguf_path()));
  EXPECT_EQ(info["architecture"], "rwkv7");
  EXPECT_EQ(info["rope"]["style"], "none");
  EXPECT_EQ(value_of(api::Model(model_path("qwen2")).info())["rope"]["style"], "halves");
  EXPECT_EQ(info["width"], file["metadata"]["rwkv7.embedding_length"]);
  EXPECT_TRUE(model.describe(info["tokens"]["eos"]).ends_generation);
  EXPECT_EQ(file["version"], 3);
  EXPECT_FALSE(file["metadata"].contains("tokenizer.ggml.tokens"));
  expect_status(SURI_ERROR_ARGUMENT, "outside", [&] { model.describe(info["vocabulary"]); });
}

TEST(CModel, EveryKindOfModelHasFacts) {
  for (const char* name : {"bert", "bert-reranker", "t5", "gpt2", "granitehybrid"}) {
    const Value info = value_of(api::Model(model_path(name)).info());
    EXPECT_EQ(info["reranks"], std::string_view(name) == "bert-reranker") << name;
    EXPECT_GT(info["parameters"], 0) << name;
  }
}

TEST(CModel, ATokenizerAloneCannotBeLoaded) {
  const api::Model model(gguf_path(), {.tokenizer_only = true});
  EXPECT_FALSE(model.tokenize("a").empty());
  EXPECT_EQ(value_of(model.info())["generates"], false);
  expect_status(SURI_ERROR_ARGUMENT, "tokenizer only", [&] { return api::Engine(model); });
}

TEST(CModel, FormatsAChatAtAGivenTime) {
  const api::Model model(model_path("llama"));
  const Value request = {{"messages", {{{"role", "user"}, {"content", "Hi"}}}},
                         {"chat_template", "{{ strftime_now('%Y') }}:{{ messages[0].content }}"},
                         {"now", 1000000000}};
  EXPECT_EQ(value_of(model.format_chat(request.dump()))["prompt"], "2001:Hi");
}

TEST(CModel, ThePlanIsThatOfTheLoad) {
  const api::Model model(model_path("llama"));
  const suri_load_options options{.context = 128, .threads = 1, .key_type = "q8_0"};
  const Value plan = value_of(model.plan(options));
  EXPECT_EQ(plan["bytes"], value_of(api::Engine(model, options).info())["bytes"]);
  EXPECT_EQ(plan["fits"], true);
}

TEST(CModel, AMissingCacheTypeBecomesAWiderOneWithAWarning) {
  std::string logged;
  suri_set_log_callback(
      [](suri_log_level level, const char* line, void* data) {
        if (level == SURI_LOG_WARNING) *static_cast<std::string*>(data) += line;
      },
      &logged);
  const api::Model model(model_path("llama"));
  const Value plan = value_of(model.plan({.value_type = "q5_1"}));
  suri_set_log_callback(nullptr, nullptr);
  EXPECT_THAT(logged, HasSubstr("q5_1"));
  EXPECT_EQ(plan["bytes"], value_of(model.plan({.value_type = "q8_0"}))["bytes"]);
  expect_status(SURI_ERROR_ARGUMENT, "key_type", [&] { model.plan({.key_type = "f7"}); });
}

TEST(CModel, ProgressRisesToOneAndCanCancel) {
  const api::Model model(model_path("llama"));
  std::vector<float> shares;
  const auto note = [](float done, void* data) {
    static_cast<std::vector<float>*>(data)->push_back(done);
    return true;
  };
  const api::Engine engine(model, {.threads = 2, .on_progress = note, .progress_data = &shares});
  EXPECT_GT(shares.size(), 10U);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
  EXPECT_EQ(engine.generate(request_with()).result().tokens(),
            load_engine().generate(request_with()).result().tokens());
  expect_status(SURI_ERROR_CANCELLED, "cancelled", [&] {
    return api::Engine(model, {.on_progress = [](float done, void*) { return done < 0.5F; }});
  });
}

TEST(CModel, OptionsOfOtherReleasesAreRead) {
  const api::Model model(model_path("llama"));
  struct {
    suri_load_options known{.size = sizeof known, .context = 64};
    int64_t later = 0;
  } options;
  const auto plan = [&] {
    return value_of(api::detail::list<std::string>(suri_plan, model.get(), &options.known));
  };
  EXPECT_EQ(plan()["context"], 64);
  options.known.size = sizeof options;
  options.known.threads = 1;
  EXPECT_EQ(plan()["threads"], 1);
  options.later = 1;
  expect_status(SURI_ERROR_UNSUPPORTED, "does not have", plan);
  options.known.size = sizeof(void*);
  expect_status(SURI_ERROR_ARGUMENT, "options.size", plan);
}

TEST(CModel, BadArgumentsGiveStatuses) {
  const TempFolder folder;
  expect_status(SURI_ERROR_IO, "none.gguf", [&] { return api::Model(folder.path() / "none.gguf"); });
  expect_status(SURI_ERROR_FORMAT, "cut.gguf", [&] { return api::Model(folder.write("cut.gguf", "GGUF")); });
  suri_model* model = nullptr;
  suri_stream* stream = nullptr;
  EXPECT_EQ(suri_model_open(nullptr, nullptr, &model), SURI_ERROR_ARGUMENT);
  EXPECT_EQ(suri_model_open("x", nullptr, nullptr), SURI_ERROR_ARGUMENT);
  EXPECT_EQ(suri_generate(nullptr, "{}", &stream), SURI_ERROR_ARGUMENT);
  EXPECT_STREQ(suri_last_error(), "engine: it is null");
}

TEST(CModel, QuantizesAndCopies) {
  const TempFolder folder;
  const std::string input = gguf_path();
  const std::string output = folder.path() / "out.gguf";
  expect_status(SURI_ERROR_CANCELLED, "cancelled", [&] {
    api::quantize(input, output, "copy", {.on_progress = [](float, void*) { return false; }});
  });
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  const auto bytes = [](const std::string& path) { return value_of(api::file_info(path))["bytes"]; };
  api::quantize(input, output, "COPY");
  EXPECT_EQ(bytes(output), bytes(input));
  api::quantize(input, output, "Q4_0", {.allow_requantize = true});
  EXPECT_LT(bytes(output), bytes(input));
  EXPECT_EQ(api::Engine(api::Model(output), {.threads = 1}).generate(request_with()).result().tokens().size(),
            12U);
}

}  // namespace capi_test
