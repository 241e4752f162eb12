// The types in which each value is a scale times one of some fixed levels.
#include "quant/blocks.h"
#include "quant/codecs.h"
#include "quant/packing.h"
#include "quant/scale_search.h"

namespace suri {
namespace search {
namespace {

template <int Least, int Most>
struct WholeLevels {
  static constexpr float kLeast = Least;
  static constexpr float kMost = Most;
  static Four nearest(Four x) { return rounded(within(x, kLeast, kMost)); }
  static int code(float level) { return static_cast<int>(level) - Least; }
};

// Whole numbers of a byte, so the nearest one changes only at multiples of a half.
template <const int8_t (&Values)[16]>
struct TableLevels {
  static constexpr float kLeast = std::ranges::min(Values);
  static constexpr float kMost = std::ranges::max(Values);
  static constexpr std::array<float, 512> kByHalves = [] {
    std::array<float, 512> levels{};
    for (int half = 0; half < 512; ++half) {
      const auto distance = [&](int level) {
        return (4 * level + 511 - 2 * half) * (4 * level + 511 - 2 * half);
      };
      levels[half] = std::ranges::min(Values, {}, distance);
    }
    return levels;
  }();

  static Four nearest(Four x) {
    const FourInts halves = __builtin_convertvector(within(2 * x + 256, 0, 511), FourInts);
    return Four{kByHalves[halves[0]], kByHalves[halves[1]], kByHalves[halves[2]], kByHalves[halves[3]]};
  }
  static int code(float level) { return static_cast<int>(std::ranges::find(Values, level) - Values); }
};

// The scales to try, in percent of those that put a group's extreme value at either end of the levels.
struct Reach {
  int low, high, tries_at_least, tries_at_most;
};

template <class Levels>
class LevelGroup {
 public:
  LevelGroup(const Sample& sample, Reach reach) : sample_(sample) {
    const float percent = sample.extreme() / 100;
    const auto span = [&](float end, int count) {
      return ScaleSpan{static_cast<float>(reach.low) * percent / end,
                       static_cast<float>(reach.high) * percent / end, count};
    };
    spans_ = {span(Levels::kLeast, reach.tries_at_least), span(Levels::kMost, reach.tries_at_most)};
  }

  const std::array<ScaleSpan, 2>& spans() const { return spans_; }

  Sums<Four> at(Four scales) const {
    const Four inverse = inverse_or_zero(scales);
    Sums<Four> sums;
#pragma GCC unroll 4
    for (int i = 0; i < sample_.size; ++i) {
      const Four level = Levels::nearest(sample_.values[i] * inverse);
      const Four weighed = sample_.weights[i] * level;
      sums.dot += weighed * sample_.values[i];
      sums.square += weighed * level;
    }
    return sums;
  }

  void write_codes(float scale, uint8_t* codes) const {
    const Four inverse = inverse_or_zero(four_of(scale));
    for (int i = 0; i < sample_.size; i += 4) {
      const Four levels = Levels::nearest(four_at(sample_.values + i) * inverse);
      for (int lane = 0; lane < 4; ++lane) codes[i + lane] = Levels::code(levels[lane]);
    }
  }

 private:
  Sample sample_;
  std::array<ScaleSpan, 2> spans_;
};

template <class Levels, Reach kReach>
Choices choose_one_scale(const Sample& sample) {
  const LevelGroup<Levels> group(sample, kReach);
  Choices choices{.scale = float_to_half(best_scale(group))};
  group.write_codes(half_to_float(choices.scale), choices.codes);
  return choices;
}

// With groups whose multiples go from -Most to Most - 1.
template <class Levels, Reach kReach, size_t Groups, int Most>
Choices choose_two_scales(const Sample& sample) {
  constexpr Multiples kMultiples{-Most, 1, 2 * Most};
  const auto groups =
      make_groups<Groups>(sample, [](const Sample& part) { return LevelGroup<Levels>(part, kReach); });
  Choices choices;
  const float scale = as_half(choose_multiples(groups, kMultiples, {1}, choices));
  for (size_t i = 0; i < Groups; ++i)
    groups[i].write_codes(scale * kMultiples.at<float>(choices.multiples[i]),
                          choices.codes + 256 / Groups * i);
  choices.scale = float_to_half(scale);
  return choices;
}

// Its exponent takes the place of the scale.
Choices choose_exponent(const Sample& sample) {
  const LevelGroup<TableLevels<kFp4Values>> group(sample, {});
  const int least = std::ilogb(sample.extreme()) - 5;
  const Four scales = std::ldexp(1.0F, least) * Four{1, 2, 4, 8};
  const Four losses = group.at(scales).loss(scales);
  int best = 0;
  for (int lane = 1; lane < 4; ++lane) best = losses[lane] < losses[best] ? lane : best;
  Choices choices{.scale = static_cast<uint16_t>(128 + least + best)};
  group.write_codes(scales[best], choices.codes);
  return choices;
}

Choices choose_signs(const Sample& sample) {
  Choices choices;
  Sums<float> sums;
  for (int i = 0; i < sample.size; ++i) {
    choices.codes[i] = sample.values[i] >= 0;
    sums.dot += sample.weights[i] * std::abs(sample.values[i]);
    sums.square += sample.weights[i];
  }
  choices.scale = float_to_half(sums.dot / sums.square);
  return choices;
}

// Q4_0, Q5_0 and IQ4_NL.
template <class Block>
void pack_levels(const Choices& choices, Block& block) {
  block.scale = choices.scale;
  deal_bits<4>(choices.codes, 0, 16, block.nibbles);
  if constexpr (requires { block.high_bits; }) deal_bits<1>(choices.codes, 4, 1, block.high_bits);
}

void pack_levels(const Choices& choices, BlockMXFP4& block) {
  block.exponent = choices.scale == kHalfNan ? 255 : choices.scale;
  deal_bits<4>(choices.codes, 0, 16, block.nibbles);
  if (choices.scale == kHalfNan) std::ranges::fill(block.nibbles, 0x77);  // the largest, which overflow
}

void pack_levels(const Choices& choices, BlockIQ4_XS& block) {
  block.scale = choices.scale;
  deal_bits<4>(choices.multiples, 0, 1, block.low_scales);
  deal_bits<2>(choices.multiples, 4, 1, block.high_scales);
  for (size_t group = 0; group < 8; ++group)
    deal_bits<4>(choices.codes + 32 * group, 0, 16, block.nibbles[group]);
}

void pack_levels(const Choices& choices, BlockQ3_K& block) {
  block.scale = choices.scale;
  deal_bits<4>(choices.multiples, 0, 8, block.low_scales);
  deal_bits<2>(choices.multiples, 4, 4, block.high_scales);
  deal_bits<2>(choices.codes, 0, 32, block.pairs);
  deal_bits<1>(choices.codes, 2, 32, block.high_bits);
}

void pack_levels(const Choices& choices, BlockQ6_K& block) {
  block.scale = choices.scale;
  for (int i = 0; i < 16; ++i) block.sub_scales[i] = static_cast<int8_t>(choices.multiples[i] - 128);
  deal_bits<4>(choices.codes, 0, 64, block.nibbles);
  deal_bits<2>(choices.codes, 4, 32, block.high_pairs);
}

void pack_levels(const Choices& choices, BlockTQ2_0& block) {
  block.scale = choices.scale;
  deal_bits<2>(choices.codes, 0, 32, block.pairs);
}

void pack_levels(const Choices& choices, BlockTQ1_0& block) {
  block.scale = choices.scale;
  for (const BlockTQ1_0::Run& run : BlockTQ1_0::kRuns) {
    for (int i = 0; i < run.bytes; ++i) {
      int number = 0;  // of 243
      for (int digit = 0; digit < 5; ++digit)
        number =
            3 * number + (digit < run.digits ? choices.codes[run.first_value + digit * run.bytes + i] : 0);
      block.fractions[run.first_byte + i] = (number * 256 + 242) / 243;
    }
  }
}

void pack_levels(const Choices& choices, BlockQ1_0& block) {
  block.scale = choices.scale;
  deal_bits<1>(choices.codes, 0, 1, block.bits);
}

template <class Block, Choices (*Choose)(const Sample&)>
constexpr BlockEncoder kLevelEncoder = encode_each<Block, Choose, pack_levels>;

}  // namespace
}  // namespace search

BlockEncoder find_level_encoder(TensorType type) {
  using namespace search;
  using Iq4Levels = TableLevels<kIq4Values>;
  constexpr auto kChooseTernary = choose_one_scale<WholeLevels<-1, 1>, Reach{20, 100, 12, 0}>;
  switch (type) {
    case TensorType::kQ4_0:
      return kLevelEncoder<BlockQ4_0, choose_one_scale<WholeLevels<-8, 7>, Reach{86, 114, 12, 4}>>;
    case TensorType::kQ5_0:
      return kLevelEncoder<BlockQ5_0, choose_one_scale<WholeLevels<-16, 15>, Reach{95, 112, 16, 8}>>;
    case TensorType::kIQ4_NL:
      return kLevelEncoder<BlockIQ4_NL, choose_one_scale<Iq4Levels, Reach{86, 135, 16, 16}>>;
    case TensorType::kMXFP4:
      return kLevelEncoder<BlockMXFP4, choose_exponent>;
    case TensorType::kIQ4_XS:
      return kLevelEncoder<BlockIQ4_XS, choose_two_scales<Iq4Levels, Reach{86, 135, 16, 16}, 8, 32>>;
    case TensorType::kQ3_K:
      return kLevelEncoder<BlockQ3_K, choose_two_scales<WholeLevels<-4, 3>, Reach{76, 130, 16, 12}, 16, 32>>;
    case TensorType::kQ6_K:
      return kLevelEncoder<BlockQ6_K,
                           choose_two_scales<WholeLevels<-32, 31>, Reach{98, 125, 32, 0}, 16, 128>>;
    case TensorType::kTQ1_0:
      return kLevelEncoder<BlockTQ1_0, kChooseTernary>;
    case TensorType::kTQ2_0:
      return kLevelEncoder<BlockTQ2_0, kChooseTernary>;
    case TensorType::kQ1_0:
      return kLevelEncoder<BlockQ1_0, choose_signs>;
    default:
      return find_offset_encoder(type);
  }
}

}  // namespace suri
