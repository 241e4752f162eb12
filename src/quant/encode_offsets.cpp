// The types in which each value is a step times its code, plus an offset.
#include "quant/blocks.h"
#include "quant/codecs.h"
#include "quant/packing.h"
#include "quant/search.h"

namespace suri {
namespace search {
namespace {

// Over a group's values x with weights w, for codes q: the sums of w q, w q q and w x q.
template <class Number>
struct LineSums {
  Number codes{}, square{}, dot{};
};

struct Line {
  float step = 0;
  float offset = 0;
  float loss = INFINITY;
};

template <int Top>
class OffsetGroup {
 public:
  OffsetGroup() = default;
  explicit OffsetGroup(const Sample& sample) : sample_(sample) {
    for (int i = 0; i < sample.size; ++i) {
      weight += sample.weights[i];
      total += sample.weights[i] * sample.values[i];
    }
  }

  LineSums<Four> at(Four steps, Four offsets) const {
    const Four inverse = inverse_or_zero(steps);
    LineSums<Four> sums;
    for (int i = 0; i < sample_.size; ++i) {
      const Four code = code_of(sample_.values[i] - offsets, inverse);
      const Four weighed = sample_.weights[i] * code;
      sums.codes += weighed;
      sums.square += weighed * code;
      sums.dot += weighed * sample_.values[i];
    }
    return sums;
  }

  // The error, less that of zeros.
  Four loss(const LineSums<Four>& sums, Four steps, Four offsets) const {
    return steps * (steps * sums.square + 2 * (offsets * sums.codes - sums.dot)) +
           offsets * (offsets * weight - 2 * total);
  }

  // Moves each end of the codes to four places around the values' own end, and fits a line to each result.
  Line best_line(bool may_be_positive) const {
    const auto [lowest, highest] = sample_.least_and_most();
    const float low = may_be_positive ? lowest : std::min(lowest, 0.0F);
    const Four moves = (highest - low) / Top * Four{-0.2F, 0.05F, 0.3F, 0.55F};
    Line best;
    for (int end = 0; end < 4; ++end) {
      const LineSums<Four> sums = at((highest - moves[end] - low - moves) / float{Top}, low + moves);
      const Four spread = weight * sums.square - sums.codes * sums.codes;
      Four steps = spread > 1e-5F * weight * sums.square ? (weight * sums.dot - total * sums.codes) / spread
                                                         : four_of((highest - low) / Top);
      Four offsets = (total - steps * sums.codes) / weight;
      if (!may_be_positive) {
        steps = offsets > 0 ? sums.dot * inverse_or_zero(sums.square) : steps;
        offsets = least_of(offsets, Four{});
      }
      const Four losses = loss(sums, steps, offsets);
      for (int lane = 0; lane < 4; ++lane) {
        if (losses[lane] < best.loss) best = {steps[lane], offsets[lane], losses[lane]};
      }
    }
    return best;
  }

  void write_codes(float step, float offset, uint8_t* codes) const {
    const Four inverse = inverse_or_zero(four_of(step));
    for (int i = 0; i < sample_.size; i += 4) {
      const Four chosen = code_of(four_at(sample_.values + i) - offset, inverse);
      for (int lane = 0; lane < 4; ++lane) codes[i + lane] = static_cast<uint8_t>(chosen[lane]);
    }
  }

  float weight = 0;  // the sum of w
  float total = 0;   // of w x

 private:
  static Four code_of(Four above_offset, Four inverse) {
    return rounded(within(above_offset * inverse, 0, Top));
  }

  Sample sample_{};
};

template <int Top>
Choices choose_line(const Sample& sample) {
  const OffsetGroup<Top> group(sample);
  const Line line = group.best_line(true);
  Choices choices{float_to_half(line.step), float_to_half(line.offset)};
  group.write_codes(half_to_float(choices.scale), half_to_float(choices.min_scale), choices.codes);
  return choices;
}

// A block whose groups' steps and offsets are multiples, up to Most, of two units.
template <int Top, size_t Groups, int Most>
class TwoUnits {
 public:
  explicit TwoUnits(const Sample& sample) {
    for (size_t i = 0; i < Groups; ++i) {
      groups_[i] = OffsetGroup<Top>(sample.part(i, 256 / Groups));
      lines_[i] = groups_[i].best_line(false);
      step_unit_ = std::max(step_unit_, lines_[i].step / Most);
      offset_unit_ = std::min(offset_unit_, lines_[i].offset / Most);
    }
  }

  // Chooses the multiples for the present units, and then fits the units to them.
  void choose_multiples() {
    double ss = 0, so = 0, oo = 0, sx = 0, ox = 0;  // the normal equations, of steps, offsets and values
    for (size_t i = 0; i < Groups; ++i) {
      const LineSums<float> sums = choose_pair(i);
      const double step = choices_.multiples[i];
      const double offset = choices_.min_multiples[i];
      ss += step * step * sums.square;
      so += step * offset * sums.codes;
      oo += offset * offset * groups_[i].weight;
      sx += step * sums.dot;
      ox += offset * groups_[i].total;
    }
    const double determinant = ss * oo - so * so;
    if (determinant <= 1e-5 * ss * oo) return;
    step_unit_ = static_cast<float>((sx * oo - ox * so) / determinant);
    offset_unit_ = static_cast<float>((ox * ss - sx * so) / determinant);
  }

  Choices finish() {
    choices_.scale = float_to_half(step_unit_);
    choices_.min_scale = float_to_half(-offset_unit_);
    for (size_t i = 0; i < Groups; ++i) {
      groups_[i].write_codes(as_half(step_unit_) * choices_.multiples[i],
                             as_half(offset_unit_) * choices_.min_multiples[i],
                             choices_.codes + 256 / Groups * i);
    }
    return choices_;
  }

 private:
  // Tries the four steps around the group's line. Each comes with the four offsets that keep it near the
  // line.
  LineSums<float> choose_pair(size_t index) {
    const OffsetGroup<Top>& group = groups_[index];
    const Line& line = lines_[index];
    const auto around = [](float value, float unit) {
      const Four middle = within(value * inverse_or_zero(four_of(unit)), 1.5F, Most - 1.5F);
      return rounded(middle - 1.5F) + kLaneNumbers;
    };
    const Four steps = least_of(around(line.step, step_unit_), four_of(Most));
    LineSums<float> best;
    float least_loss = INFINITY;
    for (int i = 0; i < 4; ++i) {
      const Four step = four_of(steps[i] * step_unit_);
      const Four offsets =
          least_of(around(line.offset + (line.step - step[0]) * Top / 2, offset_unit_), four_of(Most));
      const LineSums<Four> sums = group.at(step, offsets * offset_unit_);
      const Four losses = group.loss(sums, step, offsets * offset_unit_);
      for (int lane = 0; lane < 4; ++lane) {
        if (losses[lane] >= least_loss) continue;
        least_loss = losses[lane];
        best = {sums.codes[lane], sums.square[lane], sums.dot[lane]};
        choices_.multiples[index] = static_cast<uint8_t>(steps[i]);
        choices_.min_multiples[index] = static_cast<uint8_t>(offsets[lane]);
      }
    }
    return best;
  }

  OffsetGroup<Top> groups_[Groups];
  Line lines_[Groups];
  float step_unit_ = 0;
  float offset_unit_ = 0;
  Choices choices_;
};

template <int Top, size_t Groups, int Most>
Choices choose_two_units(const Sample& sample) {
  TwoUnits<Top, Groups, Most> block(sample);
  block.choose_multiples();
  return block.finish();
}

// Q4_1 and Q5_1.
template <class Block>
requires requires(Block block) { block.offset; }
void pack_offsets(const Choices& choices, Block& block) {
  block.scale = choices.scale;
  block.offset = choices.min_scale;
  deal_bits<4>(choices.codes, 0, 16, block.nibbles);
  if constexpr (requires { block.high_bits; }) deal_bits<1>(choices.codes, 4, 1, block.high_bits);
}

// Q4_K and Q5_K.
template <class Block>
requires requires(Block block) { block.sub.bytes; }
void pack_offsets(const Choices& choices, Block& block) {
  block.scale = choices.scale;
  block.min_scale = choices.min_scale;
  for (int i = 0; i < 4; ++i) {
    block.sub.bytes[i] = choices.multiples[i] | choices.multiples[i + 4] >> 4 << 6;
    block.sub.bytes[i + 4] = choices.min_multiples[i] | choices.min_multiples[i + 4] >> 4 << 6;
    block.sub.bytes[i + 8] = (choices.multiples[i + 4] & 15) | choices.min_multiples[i + 4] << 4;
  }
  deal_bits<4>(choices.codes, 0, 32, block.nibbles);
  if constexpr (requires { block.high_bits; }) deal_bits<1>(choices.codes, 4, 32, block.high_bits);
}

void pack_offsets(const Choices& choices, BlockQ2_K& block) {
  block.scale = choices.scale;
  block.min_scale = choices.min_scale;
  for (int i = 0; i < 16; ++i) block.sub[i] = choices.multiples[i] | choices.min_multiples[i] << 4;
  deal_bits<2>(choices.codes, 0, 32, block.pairs);
}

template <class Block, Choices (*Choose)(const Sample&)>
constexpr BlockEncoder kOffsetEncoder = encode_each<Block, Choose, pack_offsets>;

}  // namespace
}  // namespace search

BlockEncoder find_offset_encoder(TensorType type) {
  using namespace search;
  switch (type) {
    case TensorType::kQ4_1:
      return kOffsetEncoder<BlockQ4_1, choose_line<15>>;
    case TensorType::kQ5_1:
      return kOffsetEncoder<BlockQ5_1, choose_line<31>>;
    case TensorType::kQ2_K:
      return kOffsetEncoder<BlockQ2_K, choose_two_units<3, 16, 15>>;
    case TensorType::kQ4_K:
      return kOffsetEncoder<BlockQ4_K, choose_two_units<15, 8, 63>>;
    case TensorType::kQ5_K:
      return kOffsetEncoder<BlockQ5_K, choose_two_units<31, 8, 63>>;
    default:
      return find_codebook_encoder(type);
  }
}

}  // namespace suri
