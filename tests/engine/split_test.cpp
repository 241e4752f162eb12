// A model that is split over several copies of the cpu back end must give the bits of one.
#include "backends/split/split_backend.h"
#include "engine/rig.h"
#include "engine/state_file.h"

namespace suri::testing {
namespace {

// Any layer on any of three devices, and some weights apart from their layers.
std::shared_ptr<Backend> scattered(const Model& model, uint32_t seed) {
  std::mt19937 random(seed);
  SplitOptions options{.gpus = {{.name = "one", .room = UINT64_MAX}, {.name = "two", .room = UINT64_MAX}},
                       .model = &model.program};
  options.placement.cuts_after_mixers = seed % 2 == 1;
  for (int device = 0; device < 3; ++device) options.backends.push_back(suri::make_backend({.threads = 1}));
  for (int layer = 0; layer <= LayerMap(model.program).count; ++layer)
    options.placement.layers.push_back(static_cast<int>((layer + seed) % 3));
  for (WeightId id = 0; seed > 0 && id < std::ssize(model.program.weights); ++id) {
    if (random() % 4 == 0) options.placement.weights[id] = static_cast<int>(random() % 3);
  }
  return make_split_backend(std::move(options));
}

const ContextOptions kSplitOptions{
    .size = 300, .step_tokens = 40, .parallel = 2, .threads = 1, .speculation = {.adapts = false}};

class Split : public ForEachModel {};
SURI_FOR_MODELS(Split, SURI_DECODERS, "gpt2", "t5", "bert", "families/deepseek3", "families/gemma3n",
                "families/gemma4", "families/lfm2moe", "families/rwkv7.gguf", "drafting/ling");

TEST_P(Split, GivesTheSameBitsAndTheSameStateFiles) {
  const bool generates = fixture_.model.generates();
  Request request = request_for(random_text(90, 1), 12);
  request.completions = 2;
  const EmbeddingRequest embedding{{{random_text(50, 2)}}};
  Rig whole(fixture_, kSplitOptions);
  const TempFolder folder;
  const auto saved = [&](Rig& rig) {
    StateFiles(rig.context)
        .save(rig.scheduler.fork_longest(rig.context.query_for(request.prompt)), folder.path() / "state");
    std::ifstream file(folder.path() / "state", std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  const std::vector<Result> expected = generates ? whole.run_all(request) : std::vector<Result>();
  for (uint32_t seed = 0; seed < 4; ++seed) {
    Rig rig(fixture_, kSplitOptions, scattered(fixture_.model, seed));
    if (generates) {
      expect_same_reply(rig.run_all(request)[1], expected[1]);
      EXPECT_TRUE(saved(whole) == saved(rig));
      rig.context.cached().clear();
      rig.context.cached().insert(StateFiles(rig.context).load(folder.path() / "state"));
      expect_same_reply(rig.run_all(request)[0], expected[0]);
    }
    expect_same_reply(rig.run_cold(embedding), Rig(fixture_, kSplitOptions).run_cold(embedding));
  }
}

TEST(SplitModel, KeepsEachWeightAndEachStateOnOneDevice) {
  const Fixture loaded("qwen35");
  const ContextPlan whole =
      plan_context(loaded.model, *suri::make_backend({.threads = 1}), kSplitOptions, UINT64_MAX);
  const ContextPlan split =
      plan_context(loaded.model, *scattered(loaded.model, 0), kSplitOptions, UINT64_MAX);
  EXPECT_EQ(split.weight_bytes, whole.weight_bytes);
  EXPECT_EQ(split.cache_bytes, whole.cache_bytes);
  EXPECT_EQ(split.gpus[0].layers, 1);
  EXPECT_GT(split.gpus[0].cache, 0U);
  EXPECT_EQ(split.host_bytes() + split.gpus[0].total() + split.gpus[1].total(), split.total_bytes());
}

TEST(SplitModel, LeavesMostOfAnIntegratedGpusMemoryByDefault) {
  Fixture loaded("llama");
  loaded.model.trained_context = 1 << 22;
  constexpr uint64_t kRoom = 64 << 20;
  const auto cache = [&](bool shares_memory) {
    const std::shared_ptr<Backend> cpu = suri::make_backend({.threads = 1});
    const auto split =
        make_split_backend({.backends = {cpu, cpu},
                            .gpus = {{.name = "one", .room = kRoom, .shares_memory = shares_memory}},
                            .model = &loaded.model.program,
                            .placement = {std::vector(LayerMap(loaded.model.program).count + 1, 1)}});
    return plan_context(loaded.model, *split, {.threads = 1}, UINT64_MAX).gpus[0].cache;
  };
  EXPECT_GT(cache(false), kRoom / 2);
  EXPECT_LE(cache(true), kRoom / 4);
  EXPECT_GT(cache(true), kRoom / 5);
}

TEST(SplitModel, AppliesAdaptersOnEveryDevice) {
  for (const std::string name : {"llama", "qwen3moe"}) {
    const Fixture loaded(name);
    const auto reply = [&](const std::shared_ptr<Backend>& backend) {
      Rig rig(loaded, kSplitOptions, backend);
      Request request = request_for(random_text(50, 1));
      request.adapters = AdapterMix({{load_lora(rig.context, fixture("adapters/" + name))},
                                     {load_control_vector(rig.context, fixture("adapters/control.gguf"))}});
      return rig.run(request);
    };
    for (uint32_t seed = 0; seed < 3; ++seed)
      expect_same_reply(reply(scattered(loaded.model, seed)), reply(nullptr));
  }
}

}  // namespace
}  // namespace suri::testing
