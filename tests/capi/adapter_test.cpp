#include <cmath>

#include "capi/support.h"

namespace capi_test {
namespace {

std::string adapter_path(const std::string& name) { return suri::testing::fixture("adapters/" + name); }

Value scores_with(const api::Engine& engine, Value more = Value::object()) {
  more.update({{"n_probs", 1}, {"max_tokens", 3}});
  return value_of(engine.generate(request_with(more)).result().json())["logprobs"];
}

Value chosen(int id, float scale) { return Value::array({{{"id", id}, {"scale", scale}}}); }

TEST(CAdapters, ARequestsChoiceReplacesTheDefaultsOfItsKind) {
  const api::Engine engine = load_engine();
  const Value plain = scores_with(engine);
  const api::Adapter lora = engine.load_adapter(adapter_path("llama"));
  const api::Adapter vector =
      engine.load_adapter(adapter_path("control.gguf"), {.kind = SURI_ADAPTER_CONTROL_VECTOR});
  EXPECT_EQ(scores_with(engine), plain);
  const Value steered = scores_with(engine, {{"control_vectors", chosen(vector.id(), 2)}});
  const Value both =
      scores_with(engine, {{"lora", chosen(lora.id(), 0.5F)}, {"control_vectors", chosen(vector.id(), 2)}});
  EXPECT_NE(steered, plain);
  EXPECT_NE(both, steered);

  engine.set_adapters({vector.scaled(2), lora.scaled(0.5F)});
  EXPECT_EQ(scores_with(engine), both);
  EXPECT_EQ(scores_with(engine, {{"lora", Value::array()}}), steered);
  const std::vector<float> adapted = engine.embed(R"({"input": "a cat"})").result().embedding();
  engine.set_adapters({});
  EXPECT_EQ(scores_with(engine), plain);
  EXPECT_NE(engine.embed(R"({"input": "a cat"})").result().embedding(), adapted);
}

TEST(CAdapters, AnAdapterLivesWhileItIsHeld) {
  const api::Engine engine = load_engine();
  engine.set_adapters({engine.load_adapter(adapter_path("llama.gguf")).scaled()});
  EXPECT_EQ(scores_with(engine, {{"lora", chosen(0, 1)}}), scores_with(engine));
  EXPECT_EQ(engine.load_adapter(adapter_path("llama-second")).id(), 1);
  expect_status(SURI_ERROR_ARGUMENT, "lora[0].id", [&] { scores_with(engine, {{"lora", chosen(1, 1)}}); });

  const api::Adapter orphan = load_engine().load_adapter(adapter_path("llama"));
  expect_status(SURI_ERROR_ARGUMENT, "another engine", [&] { engine.set_adapters({orphan.scaled()}); });
  const api::Adapter own = engine.load_adapter(adapter_path("llama"));
  expect_status(SURI_ERROR_ARGUMENT, "finite", [&] { engine.set_adapters({own.scaled(NAN)}); });
  expect_status(SURI_ERROR_ARGUMENT, "range of layers",
                [&] { engine.load_adapter(adapter_path("llama"), {.first_layer = 1}); });
  engine.close();
  expect_status(SURI_ERROR_CLOSED, "closed", [&] { engine.load_adapter(adapter_path("llama")); });
}

TEST(CAdapters, AStateKeepsItsAdapters) {
  const TempFolder folder;
  const std::string path = folder.path() / "state";
  const auto adapted_engine = [] {
    api::Engine engine = load_engine();
    engine.set_adapters({engine.load_adapter(adapter_path("llama")).scaled()});
    return engine;
  };
  const api::Engine first = adapted_engine();
  scores_with(first);
  const size_t saved = first.save_state(path);
  EXPECT_GT(saved, 4U);

  const api::Engine second = adapted_engine();
  second.load_state(path);
  EXPECT_EQ(second.save_state(path), saved);
  const auto cached = [&](const Value& more) {
    return value_of(second.generate(request_with(more)).result().json())["usage"]["cached_tokens"];
  };
  EXPECT_EQ(cached({{"lora", Value::array()}}), 0);
  EXPECT_GT(cached(Value::object()), 0);
}

TEST(CAdapters, EachInputOfALoopHasItsOwn) {
  const api::Context context(api::Model(model_path("llama")), {.threads = 1});
  const std::vector<api::Token> tokens = {5, 6, 7};
  std::vector<float> expected = context.decode(context.new_sequence().input(tokens));
  const api::Adapter lora = context.load_adapter(adapter_path("llama"));
  context.set_adapters({lora.scaled()});
  const std::vector<float> adapted = context.decode(context.new_sequence().input(tokens));
  EXPECT_NE(adapted, expected);

  const api::Sequence first = context.new_sequence();
  const api::Sequence second = context.new_sequence();
  const suri_adapter_use off = lora.scaled(0);
  suri_input inputs[] = {first.input(tokens), second.input(tokens)};
  inputs[0].adapters = &off;
  inputs[0].adapter_count = 1;
  expected.insert(expected.end(), adapted.begin(), adapted.end());
  EXPECT_EQ(context.decode(inputs), expected);
}

}  // namespace
}  // namespace capi_test
