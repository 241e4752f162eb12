#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/json.h"
#include "base/text_file.h"
#include "engine/rig.h"
#include "models/export.h"
#include "support/errors.h"
#include "support/gguf_builder.h"

namespace suri::testing {
namespace {

using AdaptedLogits = std::vector<float>;

std::string adapter_fixture(const std::string& name) { return fixture("adapters/" + name); }

// The model as `suri convert` writes it, with nothing left that leads back to the folder.
Checkpoint as_gguf_file(const Checkpoint& folder) {
  const Checkpoint exported = export_folder(folder, {}).checkpoint;
  Checkpoint file;
  file.metadata = exported.metadata;
  for (const Tensor& tensor : exported.tensors())
    file.add(tensor_from_floats(tensor.name, tensor.shape, tensor.to_floats()));
  return file;
}

struct AdaptedModel {
  explicit AdaptedModel(const Checkpoint& checkpoint, const std::string& backend = "cpu",
                        const ModelOptions& options = {})
      : model(build_model(checkpoint, options)),
        context(model, {.size = 256,
                        .threads = 1,
                        .backend = backend,
                        .key_type = TensorType::kF32,
                        .value_type = TensorType::kF32}) {}
  explicit AdaptedModel(const std::string& name) : AdaptedModel(open_checkpoint(fixture(name))) {}

  // Of the rows that the fixtures keep.
  AdaptedLogits logits(std::vector<AdapterUse> uses, size_t rows = 3) {
    const AdapterMix mix(std::move(uses));
    std::ifstream ids(fixture("models/ids.txt"));
    const Tokens tokens{std::istream_iterator<Token>(ids), {}};
    Sequence sequence = context.new_sequence();
    if (model.decoder_start)
      context.decode({.sequence = &sequence, .tokens = std::span(tokens).first(100), .adapters = &mix},
                     PassId::kSource, {});
    AdaptedLogits result(rows * model.vocabulary);
    for (size_t row = 0; row < rows; ++row) {
      const auto piece = std::span(tokens).first(10 + 70 * row).subspan(sequence.size());
      context.decode({.sequence = &sequence, .tokens = piece, .outputs = last_of(piece), .adapters = &mix},
                     PassId::kLogits, std::span(result).subspan(row * model.vocabulary, model.vocabulary));
    }
    return result;
  }

  AdapterUse lora(const std::string& name, float scale = 1) const {
    return {load_lora(context, adapter_fixture(name)), scale};
  }

  Model model;
  Context context;
};

// With an F32 cache only the order of float sums differs from the reference.
constexpr double kAdaptedBound = 5e-5;

double distance_to_saved(const AdaptedLogits& found, const std::string& name) {
  constexpr size_t kHeaderBytes = 128;
  const std::string bytes = read_file(adapter_fixture(name));
  AdaptedLogits expected((bytes.size() - kHeaderBytes) / sizeof(float));
  std::memcpy(expected.data(), &bytes[kHeaderBytes], bytes.size() - kHeaderBytes);
  double distance = 0;
  double length = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    distance += std::pow(found[i] - expected.at(i), 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(distance / length);
}

std::vector<std::string> peft_fixtures() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(adapter_fixture(""))) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

class PeftFolder : public ::testing::TestWithParam<std::string> {
 protected:
  const Checkpoint folder_ = open_checkpoint(
      fixture(read_json_file(adapter_fixture(GetParam() + "/adapter_config.json"))["base_model_name_or_path"]
                  .get<std::string>()));
  const std::string saved_ = GetParam() + "/logits.npy";
};
INSTANTIATE_TEST_SUITE_P(Adapters, PeftFolder, ::testing::ValuesIn(peft_fixtures()), [](const auto& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST_P(PeftFolder, GivesPeftsLogitsOnAFolder) {
  AdaptedModel cpu(folder_);
  EXPECT_LT(distance_to_saved(cpu.logits({cpu.lora(GetParam())}), saved_), kAdaptedBound);
  EXPECT_GT(distance_to_saved(cpu.logits({}), saved_), 0.01);
  AdaptedModel reference(folder_, "reference");
  EXPECT_LT(distance_to_saved(reference.logits({reference.lora(GetParam())}, 1), saved_), kAdaptedBound);
}

TEST_P(PeftFolder, GivesPeftsLogitsOnAGgufFile) {
  AdaptedModel adapted(as_gguf_file(folder_));
  EXPECT_LT(distance_to_saved(adapted.logits({adapted.lora(GetParam())}), saved_), kAdaptedBound);
}

// Another program wrote this file, with llama.cpp's order of the value heads.
TEST(AdapterFiles, APeftFolderFollowsAFilesOwnLayout) {
  AdaptedModel adapted("models/qwen35.gguf");
  EXPECT_LT(distance_to_saved(adapted.logits({adapted.lora("qwen35")}), "qwen35/logits.npy"), kAdaptedBound);
}

TEST(AdapterFiles, AGgufFileIsTheSameAdapterAsItsFolder) {
  const Checkpoint folder = open_checkpoint(fixture("models/llama"));
  for (const Checkpoint& checkpoint : {folder, as_gguf_file(folder)}) {
    const AdaptedModel adapted(checkpoint);
    for (const std::string name : {"llama", "llama-embedding"})
      EXPECT_EQ(adapted.lora(name + ".gguf").adapter->digest, adapted.lora(name).adapter->digest);
    EXPECT_EQ(adapted.lora("llama/adapter_model.safetensors").adapter->digest,
              adapted.lora("llama").adapter->digest);
    EXPECT_NE(adapted.lora("llama-second").adapter->digest, adapted.lora("llama").adapter->digest);
  }
}

TEST(AdapterFiles, SeveralAreScaledAndAdded) {
  AdaptedModel adapted("models/llama");
  EXPECT_LT(
      distance_to_saved(adapted.logits({adapted.lora("llama.gguf", 0.5F), adapted.lora("llama-second", -2)}),
                        "llama-mix.npy"),
      kAdaptedBound);
}

// Its rounding moves the logits by a hundredth or two, and the adapter by far more.
TEST(AdapterFiles, TheModelMayBeQuantized) {
  AdaptedModel adapted(open_checkpoint(fixture("models/llama")), "cpu", {.quantize = "q8_0"});
  for (const std::string name : {"llama", "llama-embedding"}) {
    EXPECT_LT(distance_to_saved(adapted.logits({adapted.lora(name)}), name + "/logits.npy"),
              distance_to_saved(adapted.logits({}), name + "/logits.npy") / 8);
  }
}

TEST(AdapterFiles, AControlVectorIsAddedAfterItsLayer) {
  for (const std::filesystem::path name :
       {"models/llama", "models/gemma3", "models/granitehybrid", "families/gemma3n"}) {
    for (const char* backend : {"cpu", "reference"}) {
      AdaptedModel adapted(open_checkpoint(fixture(name.string())), backend);
      const auto vector = load_control_vector(adapted.context, adapter_fixture("control.gguf"));
      EXPECT_LT(distance_to_saved(adapted.logits({{vector, 1.5F}}, 1),
                                  "control-" + name.filename().string() + ".npy"),
                kAdaptedBound)
          << name;
    }
  }
}

TEST(AdapterFiles, EveryDecoderHasAPlaceForEachDirection) {
  for (const auto& entry : std::filesystem::directory_iterator(fixture("families"))) {
    if (entry.path().extension() == ".npy") continue;
    const Model model = build_model(open_checkpoint(entry.path()));
    if (!model.generates()) continue;
    const std::vector<Node>& nodes = model.program.passes.at(PassId::kLogits).nodes;
    int layer = 0;
    for (const Node& node : nodes) {
      if (node.ends_layer == kAbsent) continue;
      EXPECT_EQ(node.ends_layer, layer++);
      EXPECT_TRUE(std::holds_alternative<op::Add>(node.op) || std::holds_alternative<op::Scale>(node.op))
          << entry;
    }
    EXPECT_GE(layer, 2) << entry;
  }
}

class WrittenAdapter : public ::testing::Test {
 protected:
  // Each tensor is given by its name and its shape, and is filled with `value`.
  std::string gguf(GgufBuilder file, const std::map<std::string, std::vector<uint64_t>>& tensors,
                   float value = 1) {
    for (const auto& [name, shape] : tensors) {
      std::string data;
      for (uint64_t i = 0; i < std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies()); ++i)
        data += raw(value);
      file.tensor(name, TensorType::kF32, shape, data);
    }
    return folder_.write(fmt::format("{}.gguf", ++files_), file.bytes());
  }

  static GgufBuilder lora_keys(const char* architecture = "llama") {
    return GgufBuilder().text("general.architecture", architecture).text("adapter.type", "lora");
  }

  // A fixture with keys of its config replaced, and text in the names of its tensors, by text as long.
  std::string peft(const std::string& name, const Json& changes, const std::string& old_text = "",
                   const std::string& new_text = "") {
    Json config = read_json_file(adapter_fixture(name + "/adapter_config.json"));
    config.update(changes);
    std::string bytes = read_file(adapter_fixture(name + "/adapter_model.safetensors"));
    for (size_t place = 0; !old_text.empty() && (place = bytes.find(old_text, place)) != std::string::npos;
         ++place)
      bytes.replace(place, old_text.size(), new_text);
    folder_.write(fmt::format("{}/adapter_config.json", ++files_), "\xEF\xBB\xBF" + config.dump());
    return folder_.write(fmt::format("{}/adapter_model.safetensors", files_), bytes).parent_path();
  }

  std::string refusal(const std::string& path) const {
    std::string message = error_of([&] { load_lora(llama_.context, path); });
    EXPECT_THAT(message, ::testing::StartsWith(path));
    return message;
  }

  AdaptedModel llama_{std::string("models/llama")};
  TempFolder folder_;
  int files_ = 0;
};

TEST_F(WrittenAdapter, ForAnotherModelIsRefusedByItsTensor) {
  EXPECT_THAT(refusal(adapter_fixture("qwen2.gguf")), Mentions("blk.0.", "another model", "'qwen2'"));
  EXPECT_THAT(refusal(adapter_fixture("phi3")), Mentions("layers.0.mlp.gate_up_proj"));
  EXPECT_THAT(refusal(adapter_fixture("qwen3moe")), Mentions("layers.1.mlp.experts"));
  EXPECT_THAT(refusal(peft("llama", Json::object(), "layers.1.", "layers.7.")),
              Mentions("layers.7.", "another model"));
  EXPECT_THAT(refusal(gguf(lora_keys(), {{"blk.1.attn_k.weight.lora_a", {32, 2}},
                                         {"blk.1.attn_k.weight.lora_b", {2, 24}}})),
              Mentions("'blk.1.attn_k.weight.lora_a'", "another model", "[32, 24]", "[32, 16]"));
}

TEST_F(WrittenAdapter, OnlyTheModelsOwnExpertsMayShareAFactor) {
  const AdaptedModel mixtral("models/mixtral");
  const auto digest = [&](const std::vector<uint64_t>& a, const std::vector<uint64_t>& b) {
    const std::string name = "blk.0.ffn_up_exps.weight.lora_";
    return load_lora(mixtral.context, gguf(lora_keys(), {{name + "a", a}, {name + "b", b}}))->digest;
  };
  EXPECT_EQ(digest({32, 2}, {2, 8, 4}), digest({32, 2, 4}, {2, 8}));
  EXPECT_THAT(error_of([&] {
                digest({100'000, 1}, {1, 1, 100'000});
              }),
              Mentions("lora_a", "no 100000 experts"));
}

TEST_F(WrittenAdapter, WhatPeftWouldComputeOtherwiseIsRefusedByName) {
  const Json settings = {{"use_dora", true},
                         {"modules_to_save", {"lm_head"}},
                         {"bias", "all"},
                         {"lora_bias", true},
                         {"peft_type", "IA3"},
                         {"alora_invocation_tokens", {1}},
                         {"init_lora_weights", "pissa"},
                         {"trainable_token_indices", {5}},
                         {"use_what_comes_next", true}};
  for (const auto& [key, value] : settings.items())
    EXPECT_THAT(refusal(peft("llama", {{key, value}})), Mentions(key, "not supported"));
  EXPECT_THAT(refusal(peft("llama", {{"r", 4}})), Mentions("lora_A", "rank 4"));
  EXPECT_THAT(refusal(peft("llama", {{"lora_alpha", "3"}})), Mentions("lora_alpha"));
  EXPECT_NO_THROW(
      load_lora(llama_.context, peft("llama", {{"modules_to_save", Json::array()}, {"lora_dropout", 0.1}})));
}

TEST_F(WrittenAdapter, NoTensorIsLeftUnused) {
  EXPECT_THAT(refusal(peft("llama", Json::object(), "v_proj.lora_B", "v_proj.lora_C")),
              Mentions("v_proj.lora_B", "missing"));
  const std::map<std::string, std::vector<uint64_t>> pair = {{"blk.1.attn_k.weight.lora_a", {32, 2}},
                                                             {"blk.1.attn_k.weight.lora_b", {2, 16}}};
  EXPECT_NO_THROW(load_lora(llama_.context, gguf(lora_keys(), pair)));
  auto with_norm = pair;
  with_norm["blk.0.attn_norm.weight"] = {32};
  EXPECT_THAT(refusal(gguf(lora_keys(), with_norm)), Mentions("blk.0.attn_norm.weight", "replaces"));
  EXPECT_THAT(refusal(gguf(lora_keys(),
                           {{"output_norm.weight.lora_a", {32, 1}}, {"output_norm.weight.lora_b", {1, 1}}})),
              Mentions("output_norm.weight.lora_a", "not supported"));
  EXPECT_THAT(refusal(gguf(lora_keys().integer("adapter.alora.invocation_tokens", 1), pair)),
              Mentions("aLoRA"));
  EXPECT_THAT(refusal(gguf(lora_keys(), pair, NAN)), Mentions("not finite"));

  // The embedding that was saved with this adapter is Llama's.
  const AdaptedModel other("models/qwen35");
  EXPECT_THAT(error_of([&] { other.lora("llama-embedding"); }), Mentions("tensor 'base_model.model."));
}

TEST_F(WrittenAdapter, AFileOfAnotherKindIsNamedForWhatItIs) {
  EXPECT_THAT(refusal(adapter_fixture("control.gguf")), Mentions("a control vector"));
  EXPECT_THAT(refusal(fixture("models/qwen2.gguf")), Mentions("not a LoRA"));
  EXPECT_THAT(refusal(fixture("models/llama")), Mentions("adapter_config.json"));
  EXPECT_THAT(error_of([&] { load_control_vector(llama_.context, adapter_fixture("llama.gguf")); }),
              Mentions("a LoRA"));
}

TEST_F(WrittenAdapter, AControlVectorKeepsToItsRangeAndItsModel) {
  const AdaptedModel deep("models/gemma3");
  const auto digest = [&](const std::string& path, LayerRange layers) {
    return load_control_vector(deep.context, path, layers)->digest;
  };
  const std::string both = gguf({}, {{"direction.1", {32}}, {"direction.2", {32}}});
  EXPECT_EQ(digest(both, {2, 5}), digest(gguf({}, {{"direction.2", {32}}}), {}));
  EXPECT_EQ(digest(both, {1, 1}), digest(gguf({}, {{"direction.1", {32}}}), {}));
  EXPECT_EQ(digest(both, {-1, -1}), digest(both, {}));
  EXPECT_THAT(error_of([&] { digest(both, {3, 9}); }), Mentions("from 3 to 9"));
  EXPECT_THAT(error_of([&] { digest(both, {3, 0}); }), Mentions("from 3 to the last"));
  for (const auto& [name, width] : {std::pair<std::string, uint64_t>("direction.0", 32),
                                    {"direction.3", 32},
                                    {"direction.1", 64},
                                    {"direction.1x", 32}})
    EXPECT_THAT(error_of([&, &name = name, width = width] {
                  digest(gguf({}, {{name, {width}}}), {});
                }),
                Mentions(name));
}

}  // namespace
}  // namespace suri::testing
