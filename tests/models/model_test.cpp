#include "models/model.h"

#include <set>

#include "support/errors.h"
#include "support/files.h"

namespace suri {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::Mentions;
using Kind = Retention::Kind;

Model load(const std::string& name, const ModelOptions& options = {}) {
  return build_model(open_checkpoint(testing::fixture("models/" + name)), options);
}

template <class Wanted>
std::vector<Wanted> ops_of(const Model& model, PassId pass) {
  std::vector<Wanted> found;
  for (const Node& node : model.program.passes.at(pass).nodes) {
    if (const auto* op = std::get_if<Wanted>(&node.op)) found.push_back(*op);
  }
  return found;
}

std::vector<Kind> stored_kinds(const Model& model, PassId pass) {
  const StateLayout& state = model.program.state;
  std::vector<Kind> kinds;
  for (const op::Store& store : ops_of<op::Store>(model, pass)) {
    kinds.push_back(state.groups[state.rows[store.state].group].retention.kind);
  }
  return kinds;
}

TEST(Model, EachPassOfT5HoldsOnlyItsOwnStores) {
  const Model model = load("t5");
  EXPECT_THAT(stored_kinds(model, PassId::kHidden), ElementsAre(Kind::kStep, Kind::kStep));
  EXPECT_THAT(stored_kinds(model, PassId::kSource),
              ElementsAre(Kind::kStep, Kind::kStep, Kind::kSource, Kind::kSource, Kind::kSource));
  EXPECT_THAT(stored_kinds(model, PassId::kLogits), ElementsAre(Kind::kAll, Kind::kAll, Kind::kAll));
  EXPECT_EQ(model.program.passes.at(PassId::kSource).output, kAbsent);
  EXPECT_EQ(model.decoder_start, 1);
}

TEST(Model, BertSharesOneStateAndScoresOnlyWithAClassifier) {
  const Model model = load("bert");
  EXPECT_EQ(model.program.state.rows.size(), 1);
  EXPECT_EQ(model.program.passes.size(), 1);
  EXPECT_EQ(model.segments, 3);
  EXPECT_TRUE(model.bidirectional && model.absolute_positions);
  EXPECT_EQ(model.pooling, std::nullopt);
  EXPECT_EQ(load("bert-reranker").pooling, Pooling::kCls);
  EXPECT_EQ(load("qwen3-reranker").pooling, Pooling::kLast);
}

TEST(Model, QwenInterleavesItsAxes) {
  for (const char* name : {"qwen35", "qwen35.gguf"}) {
    EXPECT_THAT(ops_of<op::RopeAngles>(load(name), PassId::kLogits).at(0).axes,
                ElementsAre(0, 1, 2, 0, 1, 0));
  }
}

TEST(Model, Gemma27BIsKnownByItsDepth) {
  const auto scale_with = [](int layers) {
    const Checkpoint small = open_checkpoint(testing::fixture("models/gemma3.gguf"));
    Checkpoint deep;
    deep.metadata = small.metadata;
    deep.metadata.erase("gemma3.attention.scale");
    deep.metadata.set("gemma3.block_count", layers);
    // Half of the heads go, so that the width over the heads is not the head size.
    deep.metadata.set("gemma3.attention.head_count", 2);
    deep.metadata.set("gemma3.attention.key_length", 8);
    deep.metadata.set("gemma3.attention.value_length", 8);
    for (Tensor tensor : small.tensors()) {
      if (!tensor.name.starts_with("blk.")) deep.add(tensor);
      if (!tensor.name.starts_with("blk.0.")) continue;
      const std::string part = tensor.name.substr(6);
      if (part == "attn_q.weight") tensor.shape = {32, 16};
      if (part == "attn_output.weight") tensor.shape = {16, 32};
      for (int layer = 0; layer < layers; ++layer) {
        tensor.name = fmt::format("blk.{}.{}", layer, part);
        deep.add(tensor);
      }
    }
    return ops_of<op::Attention>(build_model(deep), PassId::kLogits).at(0).scale;
  };
  EXPECT_FLOAT_EQ(scale_with(48), 0.35355339F);
  EXPECT_FLOAT_EQ(scale_with(62), 0.25F);
}

TEST(Model, SettingsTellProgramsApart) {
  const std::string plain = load("qwen2.gguf").settings;
  EXPECT_EQ(load("qwen2.gguf", {.overrides = {"qwen2.context_length=int:99"}}).settings, plain);
  const RopeOverrides yarn{.scaling = "yarn", .factor = 4};
  const ModelOptions others[] = {{.overrides = {"qwen2.attention.sliding_window=int:71"}},
                                 {.overrides = {"qwen2.attention.layer_norm_rms_epsilon=float:0.5"}},
                                 {.quantize = "q8_0"},
                                 {.rope = {.base = 7}},
                                 {.rope = yarn},
                                 {.overrides = {"qwen2.context_length=int:9999"}, .rope = yarn}};
  std::set<std::string> seen = {plain};
  for (const ModelOptions& options : others)
    EXPECT_TRUE(seen.insert(load("qwen2.gguf", options).settings).second);
}

TEST(Pooling, FollowsGguf) {
  const auto with = [](int type) {
    return load("qwen2.gguf", {.overrides = {fmt::format("qwen2.pooling_type=int:{}", type)}});
  };
  EXPECT_EQ(with(0).pooling, Pooling::kNone);
  EXPECT_EQ(with(1).pooling, Pooling::kMean);
  EXPECT_EQ(with(2).pooling, Pooling::kCls);
  EXPECT_EQ(with(3).pooling, Pooling::kLast);
  EXPECT_THAT(with(4).pooling_refusal, Mentions("pooling_type = 4", "classifier"));
  EXPECT_THAT(with(9).pooling_refusal, Mentions("pooling_type = 9"));
}

class SentenceFolder : public ::testing::Test {
 protected:
  SentenceFolder() { std::filesystem::copy(testing::fixture("models/bert"), folder_.path()); }

  Model with(std::string_view pooling, std::string_view last_module = "models.Normalize") const {
    folder_.write("1_Pooling/config.json", pooling);
    folder_.write("modules.json",
                  fmt::format(R"([{{"type": "sentence_transformers.models.Transformer", "path": ""}},
        {{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}},
        {{"type": "sentence_transformers.{}", "path": "2"}}])",
                              last_module));
    return build_model(open_checkpoint(folder_.path()));
  }

  testing::TempFolder folder_;
};

TEST_F(SentenceFolder, ReadsBothSpellings) {
  const Model model = with(R"({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false})");
  EXPECT_EQ(model.pooling, Pooling::kCls);
  EXPECT_TRUE(model.normalises);
  EXPECT_THAT(model.pooling_refusal, IsEmpty());
  EXPECT_EQ(with(R"({"pooling_mode": "lasttoken"})").pooling, Pooling::kLast);
  EXPECT_EQ(with(R"({"pooling_mode": ["mean"]})").pooling, Pooling::kMean);
  EXPECT_TRUE(with("{}", "sentence_transformer.modules.normalize.Normalize").normalises);
  EXPECT_FALSE(with("{}", "models.Dropout").normalises);
}

TEST_F(SentenceFolder, ReadsNoModuleOutsideIt) {
  for (const char* place : {"../other", "/other", "a\\nb"}) {
    folder_.write("modules.json",
                  fmt::format(R"([{{"type": "sentence_transformers.Pooling", "path": "{}"}}])", place));
    EXPECT_THAT(build_model(open_checkpoint(folder_.path())).pooling_refusal,
                Mentions("modules.json", "not inside the folder"));
  }
}

TEST_F(SentenceFolder, NamesWhatItCannotFollowAndStillLoads) {
  EXPECT_THAT(with(R"({"pooling_mode": "max"})").pooling_refusal, Mentions("1_Pooling/config.json", "'max'"));
  EXPECT_THAT(with(R"({"pooling_mode": ["cls", "mean"]})").pooling_refusal, Mentions("cls and mean"));
  EXPECT_THAT(with(R"({"pooling_mode_weightedmean_tokens": true})").pooling_refusal,
              Mentions("weightedmean"));
  EXPECT_THAT(with("{").pooling_refusal, Mentions("1_Pooling/config.json"));
  const Model dense = with("{}", "models.Dense");
  EXPECT_THAT(dense.pooling_refusal, Mentions("modules.json", "Dense"));
  EXPECT_EQ(dense.pooling, std::nullopt);
  folder_.write("sentence_bert_config.json", R"({"do_lower_case": true})");
  EXPECT_THAT(with("{}").pooling_refusal, Mentions("do_lower_case"));
}

}  // namespace
}  // namespace suri
