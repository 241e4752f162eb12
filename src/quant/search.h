#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include "quant/half.h"

// What the encoders that search have in common. They try four scales at a time, one in each lane, in
// arithmetic that gives the same bits on every processor.
namespace suri::search {

using Four = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));

inline constexpr Four kLaneNumbers = {0, 1, 2, 3};

inline Four four_of(float value) { return value - Four{}; }
inline Four least_of(Four a, Four b) { return a < b ? a : b; }
inline float least_lane(Four x) { return std::min(std::min(x[0], x[1]), std::min(x[2], x[3])); }
inline Four within(Four x, float least, float most) {
  return least_of(x > least ? x : four_of(least), four_of(most));
}
inline Four rounded(Four x) { return x + 0x1.8p23F - 0x1.8p23F; }  // for magnitudes under 2^22
inline Four inverse_or_zero(Four x) { return x * x > 1e-36F ? 1 / x : Four{}; }
inline float as_half(float value) { return half_to_float(float_to_half(value)); }

inline Four four_at(const float* values) {
  Four four;
  std::memcpy(&four, values, sizeof four);
  return four;
}

// Compares bits, which vectorises and ranks NaN above infinity.
template <int Size>
float largest_magnitude(const float* values) {
  int32_t largest = 0;
  for (int i = 0; i < Size; ++i) {
    const int32_t magnitude = std::bit_cast<int32_t>(values[i]) & 0x7FFFFFFF;
    largest = magnitude > largest ? magnitude : largest;
  }
  return std::bit_cast<float>(largest);
}

// Values, and how much the squared error of each counts.
struct Sample {
  const float* values;
  const float* weights;
  int size;

  Sample part(ptrdiff_t index, int part_size) const {
    return {values + index * part_size, weights + index * part_size, part_size};
  }

  std::pair<float, float> least_and_most() const {
    Four least = four_at(values);
    Four negated_most = -least;
    for (int i = 4; i < size; i += 4) {
      least = least_of(least, four_at(values + i));
      negated_most = least_of(negated_most, -four_at(values + i));
    }
    return {least_lane(least), -least_lane(negated_most)};
  }

  // The value of the largest magnitude.
  float extreme() const {
    const auto [least, most] = least_and_most();
    return -least > most ? least : most;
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

// Fills in the weights of a block. Errors in its large values count for somewhat more, which lowers the KL
// divergence.
void weigh(std::span<const float> values, const float* importance, float* weights);

template <class Block, Choices (*Choose)(const Sample&), void (*Pack)(const Choices&, Block&)>
void encode_each(std::span<const float> values, std::span<const float> importance, std::byte* blocks) {
  // Between these, no sum of squares overflows or vanishes; outside them, every scale does as a half.
  constexpr float kLeast = 1e-12F;
  constexpr float kMost = 1e12F;
  for (size_t first = 0; first < values.size(); first += Block::kSize, blocks += sizeof(Block)) {
    const std::span<const float> own = values.subspan(first, Block::kSize);
    Choices choices;
    if (const float magnitude = largest_magnitude<Block::kSize>(own.data()); !(magnitude < kMost)) {
      choices.scale = kHalfNan;
    } else if (magnitude > kLeast) {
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
