#pragma once

#include "quant/search.h"

// The search for scales where a value is a scale times what its code stands for. A Group of values has
//   spans()     where its scale may lie
//   at(scales)  the Sums of its best codes, for each of four scales
namespace suri::search {

// Evenly spaced scales. Their count is a multiple of four.
struct ScaleSpan {
  float first;
  float last;
  int count;
};

// The scale that fits best, of those that least squares give for the codes of each one tried.
template <class Group>
float best_scale(const Group& group) {
  float best = 0;
  float best_gain = 0;
  for (const ScaleSpan& span : group.spans()) {
    const float step = (span.last - span.first) / static_cast<float>(span.count - 1);
    for (int i = 0; i < span.count; i += 4) {
      const Sums<Four> sums = group.at(span.first + step * (kLaneNumbers + static_cast<float>(i)));
      const Four fitted = sums.dot * inverse_or_zero(sums.square);
      for (int lane = 0; lane < 4; ++lane) {
        if (fitted[lane] * sums.dot[lane] <= best_gain) continue;
        best = fitted[lane];
        best_gain = fitted[lane] * sums.dot[lane];
      }
    }
  }
  return best;
}

// The multiples of a block's scale that a group may take.
struct Multiples {
  float least;
  float step;
  float count;

  template <class Number>
  Number at(Number index) const {
    return least + step * index;
  }
  float extreme() const { return least < 0 ? least : at(count - 1); }
};

struct MultipleFit {
  int index = 0;
  Sums<float> sums;
  float loss = INFINITY;
};

// The error is jagged in the scale, so the multiples are tried themselves, rather than a good scale rounded.
template <class Group>
MultipleFit best_multiple(const Group& group, float unit, Multiples multiples) {
  MultipleFit best;
  for (const ScaleSpan& span : group.spans()) {
    const Four ends = within(
        (Four{span.first, span.last} * inverse_or_zero(four_of(unit)) - multiples.least) / multiples.step, 0,
        multiples.count - 1);
    const auto low = static_cast<int>(std::min(ends[0], ends[1]));
    const int count = static_cast<int>(std::max(ends[0], ends[1])) + 2 - low;
    const float stride = std::max(static_cast<float>(count) / static_cast<float>(span.count), 1.0F);
    for (int i = 0; i < std::min(count, span.count); i += 4) {
      const Four indices =
          within(rounded(static_cast<float>(low) + stride * (kLaneNumbers + static_cast<float>(i))), 0,
                 multiples.count - 1);
      const Four scales = unit * multiples.at(indices);
      const Sums<Four> sums = group.at(scales);
      const Four losses = sums.loss(scales);
      for (int lane = 0; lane < 4; ++lane) {
        if (losses[lane] < best.loss)
          best = {static_cast<int>(indices[lane]), {sums.dot[lane], sums.square[lane]}, losses[lane]};
      }
    }
  }
  return best;
}

// Chooses a block's scale and each group's multiple, and returns the scale for which to take the codes.
// The largest group takes about the extreme multiple: each of `stretches` times that scale is tried.
template <class Group, size_t Count>
float choose_multiples(const std::array<Group, Count>& groups, Multiples multiples,
                       std::initializer_list<float> stretches, Choices& choices) {
  const auto reach = [](const Group& group) { return std::abs(group.spans()[0].last); };
  const float far = 0.9F * reach(std::ranges::max(groups, {}, reach));
  float largest = 0;
  for (const Group& group : groups) {
    const float scale = reach(group) >= far ? best_scale(group) : 0;
    if (std::abs(scale) > std::abs(largest)) largest = scale;
  }
  float best = 0;
  float best_gain = -1;
  for (const float stretch : stretches) {
    uint8_t indices[Count];
    Sums<float> total;
    for (size_t i = 0; i < Count; ++i) {
      const MultipleFit fit = best_multiple(groups[i], stretch * largest / multiples.extreme(), multiples);
      const float multiple = multiples.at(static_cast<float>(indices[i] = fit.index));
      total.dot += multiple * fit.sums.dot;
      total.square += multiple * multiple * fit.sums.square;
    }
    const float fitted = total.square > 0 ? total.dot / total.square : 0;
    if (fitted * total.dot <= best_gain) continue;
    best = fitted;
    best_gain = fitted * total.dot;
    std::ranges::copy(indices, choices.multiples);
  }
  return best;
}

template <size_t Count, class Make>
auto make_groups(const Sample& sample, const Make& make) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return std::array{make(sample.part(Index, sample.size / static_cast<int>(Count)))...};
  }
  (std::make_index_sequence<Count>());
}

}  // namespace suri::search
