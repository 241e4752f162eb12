#include "capi/support.h"

namespace capi_test {
namespace {

std::string vision_path(const std::string& name) { return suri::testing::fixture("vision/" + name); }

std::string chat_about(const std::string& url) {
  const Value parts = {{{"type", "image_url"}, {"image_url", {{"url", url}}}},
                       {{"type", "text"}, {"text", "What?"}}};
  const Value message = {{"role", "user"}, {"content", parts}};
  return request_with(
      {{"prompt", nullptr}, {"messages", Value::array({message})}, {"n_probs", 1}, {"max_tokens", 3}});
}

Value reply_to(const api::Engine& engine, const std::string& request) {
  return value_of(engine.generate(request).result().json());
}

TEST(CPictures, AChatAndItsMarkedPromptAreTheSame) {
  const api::Model model(vision_path("smolvlm"));
  const api::Engine engine(model, {.threads = 1, .any_image_file = true});
  const std::string chat = chat_about(vision_path("wide.png"));
  const Value prompt = value_of(engine.tokenize(chat));
  ASSERT_EQ(prompt["images"].size(), 1U);
  EXPECT_GT(prompt["images"][0]["width"], prompt["images"][0]["height"]);
  EXPECT_LT(prompt["tokens"][prompt["tiles"][0]["first"].get<size_t>()], 0);

  const Value formatted = value_of(model.format_chat(chat));
  EXPECT_THAT(formatted["prompt"].get<std::string>(), HasSubstr("<__media__>"));
  const Value marked = {{"prompt", formatted["prompt"]}, {"images", formatted["images"]}};
  EXPECT_EQ(value_of(engine.tokenize(marked.dump())), prompt);

  const Value first = reply_to(engine, chat);
  EXPECT_EQ(first["usage"]["prompt_tokens"], prompt["tokens"].size());
  EXPECT_EQ(reply_to(engine, chat)["timings"]["prompt_n"], 1);
  EXPECT_NE(reply_to(engine, chat_about(vision_path("tall.png")))["logprobs"], first["logprobs"]);
}

TEST(CPictures, AnEncoderComesAndGoes) {
  const api::Model model(vision_path("smolvlm"));
  const std::string folder = vision_path("");
  const std::string chat = chat_about("wide.png");
  const api::Engine early(model, {.threads = 1, .image_folder = folder.c_str()});
  const api::Engine late(model, {.threads = 1, .no_projector = true, .image_folder = folder.c_str()});
  EXPECT_GT(value_of(early.info())["bytes"]["vision"], 0);
  EXPECT_EQ(value_of(late.info())["vision"], false);
  expect_status(SURI_ERROR_UNSUPPORTED, "encoder", [&] { late.generate(chat); });

  late.set_projector(vision_path("smolvlm"));
  EXPECT_THROW(late.set_projector(model_path("llama")), api::Error);
  EXPECT_EQ(value_of(late.info())["vision"], true);
  const api::Stream running = late.generate(chat);
  late.release_projector();
  EXPECT_EQ(value_of(running.result().json())["logprobs"], reply_to(early, chat)["logprobs"]);
  expect_status(SURI_ERROR_UNSUPPORTED, "encoder", [&] { late.generate(chat); });
  expect_status(SURI_ERROR_ARGUMENT, "only an engine",
                [&] { api::Context(model, {.projector = folder.c_str()}); });
}

TEST(CPictures, FilesNeedLeave) {
  const api::Engine engine(api::Model(vision_path("smolvlm")), {.threads = 1});
  expect_status(SURI_ERROR_ARGUMENT, "image_folder",
                [&] { engine.generate(chat_about(vision_path("wide.png"))); });
  expect_status(SURI_ERROR_FORMAT, "messages[0].content[0]",
                [&] { engine.generate(chat_about("data:;base64,AAAA")); });
  expect_status(SURI_ERROR_ARGUMENT, "<__media__>", [&] {
    engine.generate(request_with({{"images", {"a.png"}}}));
  });
}

}  // namespace
}  // namespace capi_test
