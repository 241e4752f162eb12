#include "capi/support.h"

namespace capi_test {

TEST(CDrafts, TheyAreCountedAndChangeNothing) {
  const std::string path = model_path("llama");
  const api::Model model(path);
  const auto reply = [&](suri_load_options options, Value more = Value::object()) {
    options.threads = 1;
    more.update({{"temperature", 0}, {"max_tokens", 40}});
    return value_of(api::Engine(model, options).generate(request_with(more)).result().json());
  };
  const Value plain = reply({.speculation = "none", .draft_model = path.c_str()});
  EXPECT_FALSE(plain["timings"].contains("draft_n"));
  const Value drafted = reply({.speculation = "draft-simple", .draft_model = path.c_str()});
  EXPECT_EQ(drafted["tokens"], plain["tokens"]);
  EXPECT_GT(drafted["timings"].value("draft_n_accepted", 0), 0);
  EXPECT_FALSE(
      reply({.draft_model = path.c_str()}, {{"speculative", {{"n_max", 0}}}})["timings"].contains("draft_n"));

  EXPECT_GT(value_of(model.plan({.draft_model = path.c_str()}))["bytes"]["draft"], 0);
  expect_status(SURI_ERROR_ARGUMENT, "needs a draft model",
                [&] { model.plan({.speculation = "draft-simple"}); });
  expect_status(SURI_ERROR_ARGUMENT, "'lookahead'", [&] { model.plan({.speculation = "ngram,lookahead"}); });
}

}  // namespace capi_test
