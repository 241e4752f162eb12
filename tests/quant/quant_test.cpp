#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <limits>

#include "base/text_file.h"
#include "quant/codebook_blocks.h"
#include "quant/half.h"
#include "quant/tensor_type.h"
#include "support/errors.h"
#include "support/files.h"

namespace suri::testing {
namespace {

using enum TensorType;
using ::testing::Each;

std::string reference(std::string_view action, TensorType type) {
  return read_file(fixture(fmt::format("quant/{}-{}.bin", action, type_info(type).name)));
}

std::vector<float> as_floats(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// Both put the blocks at an odd address.
std::vector<float> decoded(TensorType type, std::string_view blocks) {
  const std::string shifted = " " + std::string(blocks);
  std::vector<float> values(blocks.size() / type_info(type).block_bytes * type_info(type).block_size);
  decode(type, reinterpret_cast<const std::byte*>(&shifted[1]), values);
  return values;
}

std::string encoded(TensorType type, const std::vector<float>& values) {
  std::string shifted(1 + row_bytes(type, std::ssize(values)), ' ');
  encode(type, values, reinterpret_cast<std::byte*>(&shifted[1]));
  return shifted.substr(1);
}

TEST(TensorTypes, AgreeWithTheGgufPackage) {
  std::ifstream table(fixture("quant/types.txt"));
  std::string name;
  uint32_t id = 0;
  int block_size = 0;
  int block_bytes = 0;
  int count = 0;
  for (; table >> name >> id >> block_size >> block_bytes; ++count) {
    ASSERT_EQ(find_type(id), static_cast<TensorType>(id)) << name;
    EXPECT_EQ(find_type(name), find_type(id));
    EXPECT_EQ(type_info(static_cast<TensorType>(id)).block_size, block_size) << name;
    EXPECT_EQ(type_info(static_cast<TensorType>(id)).block_bytes, block_bytes) << name;
  }
  EXPECT_EQ(count, 33);
}

TEST(TensorTypes, AreFoundOnlyByTheirOwnNamesAndIds) {
  EXPECT_EQ(find_type("q4_k"), kQ4_K);
  EXPECT_EQ(find_type("Q4"), std::nullopt);
  EXPECT_EQ(find_type(4U), std::nullopt);  // withdrawn from the format
  EXPECT_EQ(find_type(static_cast<uint32_t>(kBOOL)), std::nullopt);
}

TEST(Decode, EqualsTheGgufPackage) {
  for (const TensorType type :
       {kF16,   kBF16, kQ4_0, kQ4_1,  kQ5_0,  kQ5_1,  kQ8_0,  kQ4_K,    kQ5_K,   kQ6_K,  kIQ4_NL,  kIQ4_XS,
        kMXFP4, kQ2_K, kQ3_K, kTQ1_0, kTQ2_0, kIQ1_S, kIQ1_M, kIQ2_XXS, kIQ2_XS, kIQ2_S, kIQ3_XXS, kIQ3_S}) {
    const std::string bytes = reference("decode", type);
    const size_t split = row_bytes(type, 512);
    EXPECT_EQ(decoded(type, bytes.substr(0, split)), as_floats(bytes.substr(split))) << type_info(type).name;
  }
}

TEST(Decode, ReadsASignFromEachBit) {
  std::vector<float> expected(128, -2);
  expected[0] = expected[2] = expected[127] = 2;
  EXPECT_EQ(decoded(kQ1_0, std::string("\x00\x40\x05", 3) + std::string(14, 0) + "\x80"), expected);
}

TEST(Codebooks, EqualThoseOfTheGgufPackage) {
  const auto line = [](std::string_view name, std::span<const uint16_t> entries, int width) {
    uint32_t total = 0;
    for (const uint16_t entry : entries) {
      for (int i = 0; i < width; ++i) total = total * 31 + level_in(entry, width, i);
    }
    return fmt::format("{} {}\n", name, total);
  };
  EXPECT_EQ(line("IQ1_S", kIq1Codebook, 8) + line("IQ2_XXS", kIq2XxsCodebook, 8) +
                line("IQ2_XS", kIq2XsCodebook, 8) + line("IQ2_S", kIq2SCodebook, 8) +
                line("IQ3_XXS", kIq3XxsCodebook, 4) + line("IQ3_S", kIq3SCodebook, 4),
            read_file(fixture("quant/codebooks.txt")));
}

TEST(Encode, EqualsTheGgufPackage) {
  const std::vector<float> values = as_floats(reference("encode", kF32));
  ASSERT_EQ(values.size(), 768);
  for (const TensorType type : {kF32, kF16, kBF16, kQ4_0, kQ8_0}) {
    EXPECT_EQ(encoded(type, values), reference("encode", type)) << type_info(type).name;
  }
}

TEST(Codecs, RefuseByName) {
  std::vector<float> values(256);
  std::vector<std::byte> bytes(1024);
  EXPECT_THAT(error_of<UnsupportedError>([&] { decode(kNVFP4, bytes.data(), values); }), Mentions("NVFP4"));
  EXPECT_THAT(error_of<UnsupportedError>([&] { encode(kQ8_K, values, bytes.data()); }), Mentions("Q8_K"));
  values.resize(33);
  EXPECT_THAT(error_of<ArgumentError>([&] { decode(kQ8_0, bytes.data(), values); }), Mentions("33", "32"));
  EXPECT_THAT(error_of<ArgumentError>([&] { encode(kQ8_0, values, bytes.data()); }), Mentions("33", "32"));
}

TEST(Codecs, TakeAnyNumberOfPlainValues) {
  std::vector<float> values;
  for (int count = 0; count < 70; values.push_back(static_cast<float>(count++) - 9)) {
    for (const TensorType type : {kF32, kF16, kBF16}) EXPECT_EQ(decoded(type, encoded(type, values)), values);
  }
}

TEST(Encode, KeepsNanAndInfinityVisibleInTheirOwnBlock) {
  for (const TensorType type : {kQ4_0, kQ8_0}) {
    for (const float bad : {NAN, INFINITY, -INFINITY}) {
      std::vector<float> values(64, 0);
      values[7] = bad;
      values = decoded(type, encoded(type, values));
      EXPECT_THAT(std::vector(values.begin(), values.begin() + 32), Each(::testing::IsNan()));
      EXPECT_THAT(std::vector(values.begin() + 32, values.end()), Each(0));
    }
  }
}

TEST(Encode, FlushesValuesTooSmallForAScale) {
  for (const TensorType type : {kQ4_0, kQ8_0}) {
    for (const float tiny : {std::numeric_limits<float>::denorm_min(), 1e-38F, 1e-36F}) {
      std::vector<float> values(32, 0);
      values[1] = tiny;
      EXPECT_THAT(decoded(type, encoded(type, values)), Each(0));
    }
  }
}

RC_GTEST_PROP(Encode, StaysWithinAStep, (const std::array<int16_t, 32>& integers)) {
  const int exponent = *rc::gen::inRange(-6, 3);  // keeps every scale a normal half
  std::vector<float> values;
  float largest = 0;
  for (const int16_t integer : integers) {
    largest = std::max(largest, std::abs(values.emplace_back(std::ldexp(integer, exponent))));
  }
  // Half a step, or a whole one where Q4_0 lacks the code +8; and the scale is rounded to 11 bits.
  for (const auto& [type, steps] : {std::pair(kQ8_0, 0.5F / 127), std::pair(kQ4_0, 1.0F / 8)}) {
    const std::vector<float> result = decoded(type, encoded(type, values));
    for (size_t i = 0; i < values.size(); ++i)
      RC_ASSERT(std::abs(result[i] - values[i]) <= largest * (steps + 0x1p-11F));
  }
}

TEST(Half, RoundsToTheNearestAndTiesToEven) {
  for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const int exponent = bits >> 10;
    const float value = half_to_float(bits);
    ASSERT_EQ(value, std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25));
    ASSERT_EQ(half_to_float(bits | 0x8000), -value);
    ASSERT_EQ(float_to_half(-value), bits | 0x8000);
    const float middle = (value + half_to_float(bits + 1)) / 2;
    ASSERT_EQ(float_to_half(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(float_to_half(middle), bits + bits % 2);
    ASSERT_EQ(float_to_half(std::nextafter(middle, INFINITY)), bits + 1);
  }
}

TEST(Half, KeepsInfinityAndNan) {
  EXPECT_EQ(half_to_float(float_to_half(65519)), 65504);
  EXPECT_EQ(half_to_float(float_to_half(65520)), INFINITY);
  EXPECT_EQ(half_to_float(float_to_half(-INFINITY)), -INFINITY);
  const auto faint_nan = std::bit_cast<float>(0x7F800001);  // its payload is in bits that are dropped
  EXPECT_TRUE(std::isnan(half_to_float(float_to_half(faint_nan))));
  EXPECT_TRUE(std::isnan(bfloat_to_float(float_to_bfloat(faint_nan))));
}

}  // namespace
}  // namespace suri::testing
