#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "quant/tensor_type.h"

namespace suri::testing {
namespace {

using Values = std::vector<float>;

class Search : public ::testing::TestWithParam<TensorType> {
 protected:
  static Values round_trip(const Values& values, const Values& importance = Values(256, 1)) {
    std::vector<std::byte> blocks(row_bytes(GetParam(), std::ssize(values)));
    encode(GetParam(), values, blocks.data(), importance);
    Values result(values.size());
    decode(GetParam(), blocks.data(), result);
    return result;
  }

  Values normal(size_t count) {
    Values values(count);
    std::ranges::generate(values, [&] { return std::normal_distribution<float>(0, 0.02F)(random_); });
    return values;
  }

  // Relative to that of zeros, over every `stride`th value.
  static double squared_error(const Values& values, const Values& result, size_t stride = 1) {
    double error = 0;
    double total = 0;
    for (size_t i = 0; i < values.size(); i += stride) {
      error += std::pow(double{values[i]} - result[i], 2);
      total += std::pow(values[i], 2);
    }
    return error / total;
  }

  std::mt19937 random_{3};
};

// No code of b bits a value has an error under 4^-b on normal values. Rounding to even steps costs 4.3 dB
// more, and each block's scales up to half a bit. The ternary types waste more, and have three levels' 0.19.
TEST_P(Search, ComesNearTheBoundOfItsSize) {
  const TypeInfo& info = type_info(GetParam());
  const double bits = 8.0 * info.block_bytes / info.block_size;
  const bool is_ternary = info.name.starts_with("TQ");
  const Values values = normal(4096);
  EXPECT_LT(squared_error(values, round_trip(values)),
            is_ternary ? 0.22 : std::pow(4, -bits) * (bits < 2.5 ? 2.2 : 5.4));
}

TEST_P(Search, SparesTheColumnsThatMatter) {
  const Values values = normal(4096);
  Values importance(256, 1);
  for (size_t i = 0; i < importance.size(); i += 64) importance[i] = 1000;
  const double share = GetParam() == TensorType::kMXFP4 ? 0.95 : 0.9;  // a power of two leaves little choice
  EXPECT_LT(squared_error(values, round_trip(values, importance), 64),
            share * squared_error(values, round_trip(values), 64));
}

TEST_P(Search, KeepsDamageVisibleAndInItsOwnBlock) {
  for (const float bad : {NAN, INFINITY, -3e38F}) {
    Values values(512);
    values[7] = bad;
    values[300] = 1e-30F;
    const Values result = round_trip(values);
    EXPECT_FALSE(std::isfinite(result[7]));
    EXPECT_EQ(Values(result.begin() + 256, result.end()), Values(256));
  }
}

TEST_P(Search, IsNoWorseThanZerosOnOddBlocks) {
  for (int trial = 0; trial < 24; ++trial) {
    Values values = normal(256);
    const Values importance(256, trial % 2 == 0 ? 0 : 1e30F);
    switch (trial / 2 % 6) {
      case 0:
        std::ranges::fill(values, values[0]);
        break;
      case 1:
        std::fill(values.begin() + 1, values.end(), 0.0F);
        break;
      case 2:
        values[random_() % 256] = 300;
        break;
      case 3:
        for (float& value : values) value = 5 + value;
        break;
      case 4:
        for (float& value : values) value = -std::abs(value);
        break;
      default:
        std::fill_n(values.begin() + 32, 96, 0.0F);
    }
    if (type_info(GetParam()).name == "Q1_0" && (trial / 2 % 6 == 1 || trial / 2 % 6 == 2))
      continue;  // has no zero
    EXPECT_LT(squared_error(values, round_trip(values, importance)), 1) << trial;
  }
}

using enum TensorType;
INSTANTIATE_TEST_SUITE_P(Types, Search,
                         ::testing::Values(kQ4_0, kQ4_1, kQ5_0, kQ5_1, kQ2_K, kQ3_K, kQ4_K, kQ5_K, kQ6_K,
                                           kIQ4_NL, kIQ4_XS, kMXFP4, kTQ1_0, kTQ2_0, kQ1_0, kIQ1_S, kIQ1_M,
                                           kIQ2_XXS, kIQ2_XS, kIQ2_S, kIQ3_XXS, kIQ3_S),
                         [](const auto& test) { return std::string(type_info(test.param).name); });

TEST(Encode, LosesNothingOfWeightsThatWereTrainedForTheType) {
  for (const TensorType type : {kTQ1_0, kTQ2_0, kQ1_0, kMXFP4}) {
    const Values levels = type == kQ1_0    ? Values{-1, 1}
                          : type == kMXFP4 ? Values{0, 0.5, -1, 1.5, -2, 3, -4, 6}
                                           : Values{-1, 0, 1};
    std::mt19937 random(1);
    Values values(512);
    std::ranges::generate(values, [&] { return levels[random() % levels.size()] / 64; });
    std::vector<std::byte> blocks(row_bytes(type, 512));
    Values result(512);
    encode(type, values, blocks.data());
    decode(type, blocks.data(), result);
    EXPECT_EQ(result, values) << type_info(type).name;
  }
}

}  // namespace
}  // namespace suri::testing
