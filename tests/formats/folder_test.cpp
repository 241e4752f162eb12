#include <cmath>

#include "base/log.h"
#include "formats/checkpoint.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/gguf_builder.h"

namespace suri::testing {
namespace {

using ::testing::ElementsAre;

std::string safetensors(std::string_view header, std::string_view data) {
  return GgufBuilder::string(header).append(data);  // both formats put a 64-bit length in front
}

std::string described(std::string_view name, std::string_view dtype, std::string_view shape,
                      std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, dtype, shape, offsets);
}

std::string one_value(std::string_view name, float value) {
  return safetensors("{" + described(name, "F32", "[1]", "[0,4]") + "}", raw(value));
}

class ModelFolder : public ::testing::Test {
 protected:
  ModelFolder() { folder_.write("config.json", "{}"); }

  Checkpoint open(std::string_view name = "") const { return open_checkpoint(folder_.path() / name); }
  std::string refusal(std::string_view name = "") const {
    return error_of([&] { open(name); });
  }

  std::string refusal_of(std::string_view name, std::string_view bytes) const {
    const std::string path = folder_.write(name, bytes);
    std::string message = refusal();
    EXPECT_TRUE(message.starts_with(path + ": ")) << message;
    return message;
  }

  Metadata config(std::string_view text) const {
    folder_.write("model.safetensors", one_value("a", 1));
    folder_.write("config.json", text);
    return open().metadata;
  }

  void write_shards() const {
    folder_.write(
        "model.safetensors.index.json",
        R"({"weight_map": {"b": "m-00002-of-00002.safetensors", "a": "m-00001-of-00002.safetensors"}})");
    folder_.write("m-00001-of-00002.safetensors", one_value("a", 1));
    folder_.write("m-00002-of-00002.safetensors", one_value("b", 2));
  }

  TempFolder folder_;
};

TEST_F(ModelFolder, ReadsWhatTheSafetensorsPackageWrites) {
  for (const char* name : {"", "config.json", "model.safetensors"}) {
    const Checkpoint checkpoint = open_checkpoint(fixture("formats/folder") / name);
    EXPECT_EQ(checkpoint.format, CheckpointFormat::kHuggingFace);
    EXPECT_TRUE(std::filesystem::equivalent(checkpoint.path, fixture("formats/folder")));
    EXPECT_EQ(checkpoint.metadata.get<float>("rope_scaling.factor"), 8);
    EXPECT_THAT(*checkpoint.generation.find_array<int64_t>("eos_token_id"), ElementsAre(1, 2));
    EXPECT_THAT(checkpoint.get("matrix").shape, ElementsAre(3, 2));
    EXPECT_THAT(checkpoint.get("matrix").to_floats(), ElementsAre(0, 1, 2, 3, 4, 5));
    EXPECT_THAT(checkpoint.get("scalar").to_floats(), ElementsAre(7));
    EXPECT_THAT(error_of<UnsupportedError>([&] { checkpoint.get("mask").to_floats(); }),
                Mentions("'mask'", "BOOL"));
  }
}

TEST_F(ModelFolder, ReadsUnalignedDataBesideTypesThatDoNotRun) {
  const std::string header = "{" + described("b", "BF16", "[1]", "[1,3]") + "," +
                             described("empty", "F32", "[0]", "[1,1]") + "," +
                             described("a", "F8_E4M3", "[1]", "[0,1]") + "}  ";
  folder_.write("model.safetensors", safetensors(header, "x\x80\x3F"));
  const Checkpoint checkpoint = open();
  EXPECT_EQ(checkpoint.tensors()[0].type, TensorType::kF8_E4M3);
  EXPECT_THAT(checkpoint.get("b").to_floats(), ElementsAre(1));
}

TEST_F(ModelFolder, FlattensTheConfig) {
  const Metadata keys = config(
      "\xEF\xBB\xBF"
      R"({"a": {"b": {"c": 1}, "none": null}, "on": true, "mixed": [1, 2.5],
      "flags": [true, false], "names": ["x"], "empty": [], "big": 18446744073709551615,
      "layers": [{"size": 3}, null, [4]]})");
  EXPECT_EQ(keys.get<int>("a.b.c"), 1);
  EXPECT_TRUE(keys.get<bool>("on"));
  EXPECT_THAT(*keys.find_array<double>("mixed"), ElementsAre(1, 2.5));
  EXPECT_THAT(*keys.find_array<int64_t>("flags"), ElementsAre(1, 0));
  EXPECT_THAT(*keys.find_array<std::string>("names"), ElementsAre("x"));
  EXPECT_THAT(*keys.find_array<double>("empty"), ElementsAre());
  EXPECT_EQ(keys.get<double>("big"), 0x1p64);
  EXPECT_EQ(keys.get<int>("layers.0.size"), 3);
  EXPECT_THAT(*keys.find_array<int64_t>("layers.2"), ElementsAre(4));
  EXPECT_EQ(keys.entries().size(), 9);
}

TEST_F(ModelFolder, ReadsTheFloatsThatJsonLacks) {
  const Metadata keys =
      config(R"({"text": "\"NaN\\", "nan": NaN, "list": [0, -Infinity, {"__float__": "Infinity"}]})");
  EXPECT_EQ(keys.get<std::string>("text"), "\"NaN\\");
  EXPECT_TRUE(std::isnan(keys.get<float>("nan")));
  EXPECT_THAT(*keys.find_array<double>("list"), ElementsAre(0, -INFINITY, INFINITY));
}

TEST_F(ModelFolder, RefusesBadConfigs) {
  folder_.write("model.safetensors", one_value("a", 1));
  EXPECT_THAT(refusal_of("generation_config.json", "[]"), Mentions("JSON object"));
  EXPECT_THAT(refusal_of("config.json", "{\n\"a\": }"), Mentions("line 2"));
  std::string wide = "{\"" + std::string(1 << 20, 'k') + "\": [";
  for (int i = 0; i < 100; ++i) wide += "{},";
  EXPECT_THAT(refusal_of("config.json", wide + "{}]}"), Mentions("limit of 64 MiB"));
  std::filesystem::remove(folder_.path() / "config.json");
  EXPECT_THAT(refusal(), Mentions("config.json is missing"));
}

TEST_F(ModelFolder, RefusesBadWeights) {
  const auto bytes = [&](std::string_view file) { return refusal_of("model.safetensors", file); };
  const auto header = [&](const std::string& members) {
    return bytes(safetensors("{" + members + "}", "12345678"));
  };
  EXPECT_THAT(bytes(""), Mentions("empty"));
  EXPECT_THAT(bytes("<!DOCTYPE html>"), Mentions("HTML"));
  EXPECT_THAT(bytes(R"({"errors":{"code": 401}})"), Mentions("JSON", "401"));
  EXPECT_THAT(bytes(R"({"error":"gated"})"), Mentions("JSON", "gated"));
  EXPECT_THAT(bytes(R"({"data":{"code": 401}})"), Mentions("JSON", "401"));
  EXPECT_THAT(bytes("version https://git-lfs.github.com/spec/v1\n"), Mentions("Git LFS"));
  EXPECT_THAT(bytes(GgufBuilder().bytes()), Mentions("a GGUF file"));
  EXPECT_THAT(bytes(raw(uint64_t{1} << 40) + "{\"a\""), Mentions("1099511627776", "limit"));
  EXPECT_THAT(bytes(raw(uint64_t{500}) + "{"), Mentions("truncated", "has 9 bytes", "508"));
  EXPECT_THAT(bytes(safetensors("[]", "")), Mentions("JSON object"));
  EXPECT_THAT(header(R"("t": 3)"), Mentions("'t'", "dtype"));
  EXPECT_THAT(header(described("t", "F32", "[3]", "[0,12]")),
              Mentions("truncated", "has 71 bytes", "need 75"));
  EXPECT_THAT(header(described("t", "F7", "[1]", "[0,4]")), Mentions("'t'", "'F7'"));
  EXPECT_THAT(header(described("t", "F32", "[-1]", "[0,4]")), Mentions("'t'", "shape"));
  EXPECT_THAT(header(described("t", "F32", "[4294967296,4294967296]", "[0,0]")),
              Mentions("'t'", "overflows"));
  EXPECT_THAT(header(described("t", "F32", "[1]", "[4,0]")), Mentions("'t'", "data_offsets"));
  EXPECT_THAT(header(described("t", "F32", "[1]", "[0,8]")), Mentions("'t'", "need 4 bytes", "spans 8"));
  const std::string first = described("t", "F32", "[1]", "[0,4]") + ",";
  EXPECT_THAT(header(first + described("u", "F32", "[1]", "[2,6]")), Mentions("'u'", "overlaps"));
  EXPECT_THAT(header(first + described("t", "F32", "[1]", "[4,8]")), Mentions("'t'", "twice"));
}

TEST_F(ModelFolder, ReadsShardsThroughLinks) {
  write_shards();
  const TempFolder blobs;
  std::filesystem::rename(folder_.path() / "m-00002-of-00002.safetensors", blobs.path() / "0123");
  std::filesystem::create_symlink(blobs.path() / "0123", folder_.path() / "m-00002-of-00002.safetensors");
  for (const char* name : {"", "m-00002-of-00002.safetensors", "model.safetensors.index.json"}) {
    const Checkpoint checkpoint = open(name);
    EXPECT_EQ(checkpoint.files.size(), 2);
    EXPECT_THAT(checkpoint.get("a").to_floats(), ElementsAre(1));
    EXPECT_THAT(checkpoint.get("b").to_floats(), ElementsAre(2));
  }
  std::filesystem::remove(blobs.path() / "0123");
  EXPECT_THAT(refusal(), Mentions("m-00002-of-00002.safetensors", "shard 2 of 2 is missing"));
}

TEST_F(ModelFolder, RefusesBadIndexes) {
  write_shards();
  const auto index = [&](std::string_view text) { return refusal_of("model.safetensors.index.json", text); };
  for (const char* name : {"../m.safetensors", "a/../../m", "/m.safetensors", "..", "", "a\\nb"}) {
    EXPECT_THAT(index(fmt::format(R"({{"weight_map": {{"a": "{}"}}}})", name)),
                Mentions("inside the folder"));
  }
  EXPECT_THAT(index("[]"), Mentions("weight_map"));
  EXPECT_THAT(index(R"({"weight_map": {"a": 1}})"), Mentions("'a'", "string"));
  std::filesystem::remove(folder_.path() / "model.safetensors.index.json");
  EXPECT_THAT(refusal(), Mentions("is a shard", "model.safetensors.index.json"));
}

TEST_F(ModelFolder, WarnsOfAListedTensorThatIsNotStored) {
  write_shards();
  folder_.write("m-00002-of-00002.safetensors", one_value("c", 2));
  std::string warning;
  set_log_sink([&](LogLevel /*level*/, std::string_view line) { warning = line; });
  EXPECT_EQ(open().tensors().size(), 2);
  set_log_sink(nullptr);
  EXPECT_THAT(warning, Mentions("'b'", "no shard"));
}

TEST_F(ModelFolder, UsesTheFileThatWasPointedAt) {
  folder_.write("one.safetensors", one_value("a", 1));
  folder_.write("._one.safetensors", "left by macOS");
  EXPECT_THAT(open().get("a").to_floats(), ElementsAre(1));
  folder_.write("two.safetensors", one_value("a", 2));
  EXPECT_THAT(refusal(), Mentions("2 safetensors files", "'one.safetensors'"));
  folder_.write("model.safetensors", one_value("a", 3));
  EXPECT_THAT(open().get("a").to_floats(), ElementsAre(3));
  EXPECT_THAT(open("two.safetensors").get("a").to_floats(), ElementsAre(2));
  EXPECT_THAT(refusal("three.safetensors"), Mentions("three.safetensors", "No such file"));
}

TEST_F(ModelFolder, SaysWhatToDoWithoutSafetensors) {
  EXPECT_THAT(refusal(), Mentions("not a model folder"));
  folder_.write("tokenizer.json", "{}");
  EXPECT_TRUE(open().tensors().empty());
  folder_.write("pytorch_model.bin", "PK");
  EXPECT_THAT(refusal(), Mentions("'pytorch_model.bin'", "save_pretrained"));
  folder_.write("m.gguf", "");
  EXPECT_THAT(refusal(), Mentions("give the path of one", "'m.gguf'"));
}

}  // namespace
}  // namespace suri::testing
