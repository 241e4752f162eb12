#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <span>

#include "quant/half.h"

// What the encoders that search have in common. They try four scales at a time, one in each lane, in
// arithmetic that gives the same bits on every processor.
namespace suri::search {

inline float knob(const char* name, float usual) {
  const char* v = getenv(name);
  return v ? atof(v) : usual;
}
inline const float kPower = knob("POWER", 0.5), kFloor = knob("FLOOR", 1), kUnshrink = knob("UNSHRINK", 0),
                   kImp = knob("IMP", 1);

using Four = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));

inline constexpr Four kLaneNumbers = {0, 1, 2, 3};

inline Four four_of(float value) { return value - Four{}; }
inline Four least_of(Four a, Four b) { return a < b ? a : b; }
inline Four within(Four x, float least, float most) {
  return least_of(x > least ? x : four_of(least), four_of(most));
}
inline Four rounded(Four x) { return x + 0x1.8p23F - 0x1.8p23F; }  // for magnitudes under 2^22
inline Four inverse_or_zero(Four x) { return x * x > 1e-36F ? 1 / x : Four{}; }
inline float as_half(float value) { return half_to_float(float_to_half(value)); }

// Values, and how much the squared error of each counts.
struct Sample {
  const float* values;
  const float* weights;
  int size;

  Sample part(ptrdiff_t index, int part_size) const {
    return {values + index * part_size, weights + index * part_size, part_size};
  }

  // The value of the largest magnitude.
  float extreme() const {
    const auto [least, most] = std::minmax_element(values, values + size);
    return -*least > *most ? *least : *most;
  }
};

// Over a sample's values x with weights w, for codes that stand for q.
template <class Number>
struct Sums {
  Number dot{};     // of w x q
  Number square{};  // of w q q

  // The error of scale * q, less that of zeros.
  Number loss(Number scale) const { return scale * (scale * square - 2 * dot); }
};

// What an encoder has chosen for a block. A multiple is given as the count of steps from the least.
struct Choices {
  uint16_t scale = 0;
  uint16_t min_scale = 0;
  uint8_t multiples[16]{};
  uint8_t min_multiples[16]{};
  uint8_t codes[256]{};
  uint16_t indices[64]{};  // into a codebook
  uint8_t signs[32]{};     // of each eight values; or 1 if their shift is negative
};

// Fills in the weights of a block. Errors in its large values count for somewhat more.
void weigh(std::span<const float> values, const float* importance, float* weights);

template <class Block, Choices (*Choose)(const Sample&), void (*Pack)(const Choices&, Block&)>
void encode_each(std::span<const float> values, std::span<const float> importance, std::byte* blocks) {
  // Between these, no sum of squares overflows or vanishes; outside them, every scale does as a half.
  constexpr float kLeast = 1e-12F;
  constexpr float kMost = 1e12F;
  for (size_t first = 0; first < values.size(); first += Block::kSize, blocks += sizeof(Block)) {
    const std::span<const float> own = values.subspan(first, Block::kSize);
    Choices choices;
    if (!std::ranges::all_of(own, [](float value) { return std::abs(value) < kMost; })) {
      choices.scale = kHalfNan;
    } else if (std::ranges::any_of(own, [](float value) { return std::abs(value) > kLeast; })) {
      float weights[Block::kSize];
      weigh(own, importance.empty() ? nullptr : &importance[first % importance.size()], weights);
      choices = Choose({own.data(), weights, Block::kSize});
    }
    Block block{};
    Pack(choices, block);
    std::memcpy(blocks, &block, sizeof block);
  }
}

}  // namespace suri::search
