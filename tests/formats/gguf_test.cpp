#include "base/text_file.h"
#include "formats/checkpoint.h"
#include "formats/file_limits.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/gguf_builder.h"

namespace suri::testing {
namespace {

using enum TensorType;
using ::testing::ElementsAre;

class Gguf : public ::testing::Test {
 protected:
  Checkpoint open(const GgufBuilder& file) const {
    return open_checkpoint(folder_.write("m.gguf", file.bytes()));
  }

  std::string refusal(const std::string& bytes) const {
    const std::string path = folder_.write("m.gguf", bytes);
    std::string message = error_of([&] { open_checkpoint(path); });
    EXPECT_TRUE(message.starts_with(path + ": ")) << message;
    EXPECT_EQ(message.find('\n'), std::string::npos);
    return message;
  }
  std::string refusal(const GgufBuilder& file) const { return refusal(file.bytes()); }

  // A file named as shard `number` of two, with the given split keys.
  std::string shard(int number, int split_no, int tensors, std::string_view tensor) const {
    GgufBuilder file;
    file.integer("split.no", split_no).integer("split.count", 2).integer("split.tensors.count", tensors);
    return folder_.write(fmt::format("m-0000{}-of-00002.gguf", number),
                         file.tensor(tensor, kF32, {1}, raw(1.0F)).bytes());
  }

  TempFolder folder_;
};

void expect_sample(const Checkpoint& checkpoint) {
  const Metadata& keys = checkpoint.metadata;
  EXPECT_EQ(checkpoint.format, CheckpointFormat::kGguf);
  EXPECT_EQ(keys.get<std::string>("general.architecture"), "sample");
  EXPECT_EQ(keys.get<int>("u8"), 200);
  EXPECT_EQ(keys.get<int>("i8"), -100);
  EXPECT_EQ(keys.get<int>("u16"), 60000);
  EXPECT_EQ(keys.get<int>("i16"), -30000);
  EXPECT_EQ(keys.get<int64_t>("u32"), 4000000000);
  EXPECT_EQ(keys.get<int>("i32"), -2000000000);
  EXPECT_EQ(keys.get<double>("u64"), 0x1p64);
  EXPECT_EQ(keys.get<int64_t>("i64"), INT64_MIN);
  EXPECT_EQ(keys.get<float>("f32"), 1e-5F);
  EXPECT_EQ(keys.get<double>("f64"), 0.1);
  EXPECT_TRUE(keys.get<bool>("flag"));
  EXPECT_EQ(keys.find_array<int64_t>("integers")->at(99), 99);
  EXPECT_THAT(*keys.find_array<double>("floats"), ElementsAre(0.5, -1.5));
  EXPECT_THAT(*keys.find_array<int64_t>("flags"), ElementsAre(1, 0));
  EXPECT_THAT(*keys.find_array<std::string>("strings"), ElementsAre("", "naïve", "a\nb"));
  EXPECT_FALSE(keys.contains("nested"));

  EXPECT_EQ(checkpoint.tensors().size(), 3);
  EXPECT_THAT(checkpoint.get("vector").to_floats(), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(checkpoint.get("matrix").shape, ElementsAre(3, 2));
  EXPECT_THAT(checkpoint.get("matrix").to_floats(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(checkpoint.get("exotic").source->mapped().size(), 288);
  EXPECT_THAT(error_of<UnsupportedError>([&] { checkpoint.get("exotic").to_floats(); }),
              Mentions("'exotic'", "NVFP4"));
  EXPECT_THAT(error_of<FormatError>([&] { checkpoint.get("other"); }), Mentions(checkpoint.path, "'other'"));
}

TEST_F(Gguf, ReadsWhatTheGgufPackageWrites) { expect_sample(open_checkpoint(fixture("formats/whole.gguf"))); }

TEST_F(Gguf, FindsAllShardsFromAnyOne) {
  for (int number = 1; number <= 3; ++number) {
    const Checkpoint checkpoint =
        open_checkpoint(fixture(fmt::format("formats/split-0000{}-of-00003.gguf", number)));
    expect_sample(checkpoint);
    EXPECT_EQ(checkpoint.files.size(), 3);
    EXPECT_TRUE(checkpoint.path.ends_with("split-00001-of-00003.gguf"));
  }
}

TEST_F(Gguf, ReadsVersionTwoAndOtherAlignments) {
  for (const int alignment : {1, 8, 256}) {
    GgufBuilder file;
    file.version = 2;
    file.alignment = alignment;
    file.integer("general.alignment", alignment).tensor("a", kI8, {1}, "x").tensor("b", kF32, {1}, raw(2.0F));
    const Tensor tensor = open(file).get("b");  // outlives its checkpoint
    EXPECT_THAT(tensor.to_floats(), ElementsAre(2));
  }
}

TEST_F(Gguf, ReadsAVocabularyWithoutTensors) {
  const Checkpoint checkpoint = open(GgufBuilder().text("tokenizer.ggml.model", "gpt2"));
  EXPECT_EQ(checkpoint.metadata.get<std::string>("tokenizer.ggml.model"), "gpt2");
  EXPECT_THAT(error_of([&] { checkpoint.get("token_embd.weight"); }), Mentions("no weights"));
}

TEST_F(Gguf, ReadsOddButValidContents) {
  GgufBuilder file;
  file.integer("split.count", 0).array("big", GgufBuilder::kU64, 2, raw(uint64_t{1}, uint64_t{1} << 63));
  const Checkpoint checkpoint =
      open(file.tensor("empty", kF16, {0, 5}, "").tensor("scalar", kF32, {}, raw(3.0F)));
  EXPECT_THAT(*checkpoint.metadata.find_array<double>("big"), ElementsAre(1, 0x1p63));
  EXPECT_THAT(checkpoint.get("empty").to_floats(), ElementsAre());
  EXPECT_THAT(checkpoint.get("scalar").to_floats(), ElementsAre(3));
}

TEST_F(Gguf, SaysWhatWasSavedInItsPlace) {
  EXPECT_THAT(refusal(""), Mentions("empty"));
  EXPECT_THAT(refusal("\xEF\xBB\xBF\n<!doctype html>\n<html>"), Mentions("HTML page"));
  EXPECT_THAT(refusal("<?xml version=\"1.0\"?><Error>Expired</Error>"), Mentions("XML", "Expired"));
  EXPECT_THAT(refusal("{\"error\":\n\"Invalid password\"}"), Mentions("JSON", "Invalid password"));
  EXPECT_THAT(refusal("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
              Mentions("Git LFS"));
  EXPECT_THAT(refusal("Entry not found"), Mentions("'Entry not found'"));
  EXPECT_THAT(refusal(std::string(4096, '\0')), Mentions("zeros"));
  EXPECT_THAT(refusal("tjgg\3"), Mentions("GGML"));
  EXPECT_THAT(refusal("PK\3\4"), Mentions("PyTorch"));
  EXPECT_THAT(refusal("\177ELF\2"), Mentions("\\x7fELF"));
  EXPECT_THAT(refusal(read_file(fixture("formats/folder/model.safetensors"))),
              Mentions("a safetensors file"));
  EXPECT_THAT(error_of<IoError>([&] { open_checkpoint(folder_.path() / "no.gguf"); }),
              Mentions("no.gguf", "No such file"));
}

TEST_F(Gguf, RefusesOtherVersions) {
  const auto with_version = [&](uint32_t version) {
    GgufBuilder file;
    file.version = version;
    return refusal(file);
  };
  EXPECT_THAT(with_version(1), Mentions("version 1", "too old"));
  EXPECT_THAT(with_version(4), Mentions("version 4", "too new"));
  EXPECT_THAT(with_version(0x03000000), Mentions("big-endian"));
}

TEST_F(Gguf, ReportsACutAtAnyByte) {
  GgufBuilder file;
  file.text("name", "value").array("list", GgufBuilder::kString, 1, GgufBuilder::string("item"));
  const std::string whole =
      file.tensor("a", kI8, {40}, std::string(40, 'a')).tensor("b", kI8, {2}, "bb").bytes();
  for (size_t size = 1; size < whole.size(); ++size) {
    ASSERT_THAT(refusal(whole.substr(0, size)), Mentions("truncated", fmt::format("has {} bytes", size)));
  }
  EXPECT_THAT(refusal(whole.substr(0, whole.size() - 30)), Mentions(fmt::format("need {};", whole.size())));
}

TEST_F(Gguf, RefusesCountsBeforeAllocating) {
  const std::string start = "GGUF" + raw(uint32_t{3});
  EXPECT_THAT(refusal(start + raw(UINT64_MAX, uint64_t{0})), Mentions("18446744073709551615 tensors"));
  EXPECT_THAT(refusal(start + raw(uint64_t{0}, kMaxGgufKeys + 1)), Mentions("1048577 keys"));
  EXPECT_THAT(refusal(GgufBuilder().key("k", GgufBuilder::kString, raw(UINT64_MAX))),
              Mentions("'k'", "overflow"));
  EXPECT_THAT(refusal(GgufBuilder().array("k", GgufBuilder::kU64, uint64_t{1} << 61, "")),
              Mentions("'k'", "2305843009213693952 values"));
  EXPECT_THAT(refusal(GgufBuilder().array("k", GgufBuilder::kString, 1000000, "")),
              Mentions("'k'", "at least 8000049"));
  std::string nesting;
  for (int i = 0; i < 100000; ++i) nesting += raw(GgufBuilder::kArray, uint64_t{1});
  EXPECT_THAT(refusal(GgufBuilder().key("k", GgufBuilder::kArray, nesting)), Mentions("'k'", "nested"));
}

TEST_F(Gguf, RefusesBadKeys) {
  EXPECT_THAT(refusal(GgufBuilder().integer("a\nb", 1).text("a\nb", "")), Mentions("'a\\x0ab'", "twice"));
  EXPECT_THAT(refusal(GgufBuilder().key("k", 13, "")), Mentions("'k'", "type id 13"));
  EXPECT_THAT(refusal(GgufBuilder().array("k", 99, 0, "")), Mentions("'k'", "type id 99"));
  for (const int alignment : {0, 24, INT32_MIN}) {
    EXPECT_THAT(refusal(GgufBuilder().integer("general.alignment", alignment)), Mentions("power of two"));
  }
}

TEST_F(Gguf, RefusesBadTensors) {
  const auto with = [&](TensorType type, const std::vector<uint64_t>& sizes, uint64_t offset) {
    return refusal(
        GgufBuilder().tensor("a", kI8, {64}, std::string(128, 'a')).entry("t", type, sizes, offset));
  };
  EXPECT_THAT(with(static_cast<TensorType>(99), {1}, 64), Mentions("'t'", "type id 99"));
  EXPECT_THAT(with(kQ4_K, {100}, 64), Mentions("'t'", "100", "Q4_K", "256"));
  EXPECT_THAT(with(kF32, {1ULL << 32, 1ULL << 32}, 64),
              Mentions("'t'", "4294967296 x 4294967296", "overflows"));
  EXPECT_THAT(with(kF32, {0, 1ULL << 40, 1ULL << 40}, 64), Mentions("'t'", "overflows"));
  EXPECT_THAT(with(kF32, {UINT64_MAX}, 64), Mentions("'t'", "overflows"));
  EXPECT_THAT(with(kF32, std::vector<uint64_t>(17, 1), 64), Mentions("'t'", "17 axes"));
  EXPECT_THAT(with(kF32, {1}, 65), Mentions("'t'", "65", "alignment of 32"));
  EXPECT_THAT(with(kF32, {1}, 32), Mentions("'t'", "overlaps tensor 'a'"));
  EXPECT_THAT(with(kF32, {1}, 4096), Mentions("'t'", "4096", "outside the file"));
  EXPECT_THAT(with(kF32, {8}, UINT64_MAX - 31), Mentions("'t'", "outside the file"));
  EXPECT_THAT(refusal(GgufBuilder().tensor("t", kI8, {1}, "a").tensor("t", kI8, {1}, "b")),
              Mentions("'t'", "twice"));
}

TEST_F(Gguf, RefusesShardsThatDoNotBelongTogether) {
  const std::string first = shard(1, 0, 2, "a");
  const auto failure = [&] { return error_of([&] { open_checkpoint(first); }); };
  EXPECT_THAT(failure(), Mentions("m-00002-of-00002.gguf", "shard 2 of 2 is missing"));
  shard(2, 0, 2, "b");
  EXPECT_THAT(failure(), Mentions("m-00002-of-00002.gguf", "shard 1 of 2, not 2 of 2"));
  shard(2, 1, 7, "b");
  EXPECT_THAT(failure(), Mentions("m-00002-of-00002.gguf", "7 tensors"));
  shard(2, 1, 2, "a");
  EXPECT_THAT(failure(), Mentions("'a'", "twice"));
  shard(1, 0, 3, "a");
  shard(2, 1, 3, "b");
  EXPECT_THAT(failure(), Mentions("hold 2 tensors", "is 3"));
  EXPECT_THAT(refusal(read_file(first)), Mentions("must end in -00001-of-00002.gguf"));
  EXPECT_THAT(refusal(read_file(shard(1, 5, 2, "a"))), Mentions("shard 6 of 2"));
}

TEST(MetadataValues, ConvertOnlyWithoutLoss) {
  Metadata keys("m.gguf");
  keys.set("whole", 8.0);
  keys.set("fraction", 0.5);
  keys.set("large", int64_t{1} << 31);
  keys.set("edge", 0x1p63);
  keys.set("huge", 1e300);
  keys.set("text", std::string("8"));
  keys.set("none", std::vector<int64_t>());
  keys.set("some", std::vector<int64_t>{1});
  EXPECT_EQ(keys.get<int>("whole"), 8);
  EXPECT_EQ(keys.get<float>("large"), 0x1p31F);
  EXPECT_EQ(keys.get("absent", 3), 3);
  EXPECT_EQ(keys.find_array<double>("absent"), nullptr);
  EXPECT_TRUE(keys.find_array<std::string>("none")->empty());
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<int>("fraction"); }),
              Mentions("m.gguf", "'fraction'", "0.5"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<int>("large"); }), Mentions("32-bit", "2147483648"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<int64_t>("edge"); }), Mentions("64-bit"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<float>("huge"); }), Mentions("1e+300"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.get("text", 1); }), Mentions("the string '8'"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<bool>("whole"); }), Mentions("true or false"));
  EXPECT_THAT(error_of<FormatError>([&] { keys.find_array<std::string>("some"); }),
              Mentions("strings", "integers"));
  keys.erase("whole");
  EXPECT_THAT(error_of<FormatError>([&] { keys.get<int>("whole"); }), Mentions("'whole' is missing"));
}

TEST(MetadataValues, TakeOverrides) {
  Metadata keys;
  for (const char* assignment :
       {"a=int:1", "a=int:-7", "b=float:+1e-3", "c=bool:false", "d=str:x=y:z", "e=str:"}) {
    keys.apply_override(assignment);
  }
  EXPECT_EQ(keys.get<int>("a"), -7);
  EXPECT_EQ(keys.get<double>("b"), 1e-3);
  EXPECT_FALSE(keys.get<bool>("c"));
  EXPECT_EQ(keys.get<std::string>("d"), "x=y:z");
  EXPECT_EQ(keys.get<std::string>("e"), "");
  for (const char* bad : {"", "a", "a=1", "a:int=1", "=int:1", "a=u8:1", "a=int:", "a=int:1.5", "a=int:+-1",
                          "a=int:99999999999999999999", "a=float:nan", "a=float:1e999", "a=bool:1"}) {
    EXPECT_THAT(error_of<ArgumentError>([&] { keys.apply_override(bad); }), Mentions(quote(bad)));
  }
}

}  // namespace
}  // namespace suri::testing
