#include "quant/codebook_search.h"

#include <bit>

#include "quant/codebook_blocks.h"

namespace suri::search {
namespace {

bool is_shifted(SignRule rule) { return rule == SignRule::kShiftEach || rule == SignRule::kShiftTogether; }

template <int Width>
void sum_entries(std::span<const Four> levels, const float* values, const float* weights, Sums<Four>* sums) {
  Four weighed[Width];
  Four weight[Width];
  for (int i = 0; i < Width; ++i) {
    weight[i] = four_of(weights[i]);
    weighed[i] = weight[i] * values[i];
  }
  for (size_t first = 0; first < levels.size(); first += Width) {
    Sums<Four> own{weighed[0] * levels[first], weight[0] * levels[first] * levels[first]};
#pragma GCC unroll 8
    for (int i = 1; i < Width; ++i) {
      const Four level = levels[first + i];
      own.dot += weighed[i] * level;
      own.square += weight[i] * level * level;
    }
    *sums++ = own;
  }
}

// Takes the signs off eight values. If their count must be even, the one that it costs least keeps a wrong
// one.
uint8_t take_signs(float* values, const float* weights, bool even) {
  unsigned signs = 0;
  int cheapest = 0;
  for (int i = 0; i < 8; ++i) {
    signs |= unsigned{values[i] < 0} << i;
    values[i] = std::abs(values[i]);
    if (weights[i] * values[i] < weights[cheapest] * values[cheapest]) cheapest = i;
  }
  if (!even || std::popcount(signs) % 2 == 0) return signs;
  values[cheapest] = -values[cheapest];
  return signs ^ 1 << cheapest;
}

}  // namespace

CodebookSearch::CodebookSearch(std::span<const uint16_t> entries, int entry_width,
                               std::span<const float> levels, SignRule rule)
    : width(entry_width), sign_rule(rule), top(levels.back()), levels_(entries.size() / 4 * width) {
  float squares = 0;
  for (size_t index = 0; index < entries.size(); ++index) {
    for (int place = 0; place < width; ++place) {
      const float level = levels[level_in(entries[index], width, place)];
      levels_[index / 4 * width + place][index % 4] = level;
      squares += level * level;
    }
  }
  typical = std::sqrt(squares / static_cast<float>(entries.size() * width));
}

void CodebookSearch::find_nearest(const float* values, const float* weights, std::span<const float> scales,
                                  uint16_t* indices) const {
  union Uninitialised {
    Uninitialised() {}  // zeroing it would take as long as filling it
    Sums<Four> sums[kMaxCodebookEntries / 4];
  } all;
  (width == 8 ? sum_entries<8> : sum_entries<4>)(levels_, values, weights, all.sums);

  // An entry's index rides in the lowest bits of its loss, so that one minimum finds both.
  constexpr int kIndexBits = kMaxCodebookEntries - 1;
  const size_t count = levels_.size() / width;
  for (size_t first = 0; first < scales.size(); first += 4) {
    Four least[4] = {four_of(INFINITY), four_of(INFINITY), four_of(INFINITY), four_of(INFINITY)};
    const Four halves[4] = {four_of(scales[first] / 2), four_of(scales[first + 1] / 2),
                            four_of(scales[first + 2] / 2), four_of(scales[first + 3] / 2)};
    FourInts numbers = {0, 1, 2, 3};
    for (size_t i = 0; i < count; ++i, numbers += 4) {
#pragma GCC unroll 4
      for (int scale = 0; scale < 4; ++scale) {
        const Four loss = halves[scale] * all.sums[i].square - all.sums[i].dot;
        least[scale] = least_of(least[scale], Four((FourInts(loss) & ~kIndexBits) | numbers));
      }
    }
    for (const Four& lanes : least) *indices++ = std::bit_cast<int>(least_lane(lanes)) & kIndexBits;
  }
}

CodebookGroup::CodebookGroup(const CodebookSearch& codebook, const Sample& sample)
    : codebook_(&codebook), entries_(sample.size / codebook.width) {
  float values[32];
  float squares = 0;
  float weight = 0;
  for (int i = 0; i < sample.size; ++i) {
    values[i] = sample.values[i];
    squares += sample.weights[i] * values[i] * values[i];
    weight += sample.weights[i];
  }
  for (int i = 0; !is_shifted(codebook.sign_rule) && i < sample.size; i += 8)
    signs_[i / 8] = take_signs(values + i, sample.weights + i, codebook.sign_rule == SignRule::kEven);

  const float likely = std::sqrt(squares / weight) / codebook.typical;
  const float unclipped = std::abs(sample.extreme()) / codebook.top;
  span_ = {0.6F * std::min(likely, unclipped * 1.3F), std::max(1.5F * likely, unclipped), 16};
  float scales[kScales];
  for (int i = 0; i < kScales; ++i)
    scales[i] = span_.first + (span_.last - span_.first) * (static_cast<float>(i) + 0.5F) / kScales;
  for (ptrdiff_t i = 0; i < entries_; ++i)
    add_candidates(lists_[i], values + i * codebook.width, sample.weights + i * codebook.width, scales);
}

void CodebookGroup::add_candidates(Shortlist& list, const float* values, const float* weights,
                                   std::span<const float> scales) const {
  uint16_t indices[kScales];
  codebook_->find_nearest(values, weights, scales, indices);
  const bool shifts = is_shifted(codebook_->sign_rule);
  for (const uint16_t index : std::span(indices, std::unique(indices, indices + kScales))) {
    for (int downwards = 0; downwards <= int{shifts}; ++downwards) {
      Candidate& candidate = list.candidates[list.count++] = {{}, index, downwards == 1};
      const float shift = !shifts ? 0 : downwards == 1 ? -kIq1Shift : kIq1Shift;
      for (int i = 0; i < codebook_->width; ++i) {
        const float level = codebook_->level(index, i) + shift;
        candidate.sums.dot += weights[i] * level * values[i];
        candidate.sums.square += weights[i] * level * level;
      }
    }
  }
}

Sums<Four> CodebookGroup::choose(Four scales, int direction, int* places) const {
  const int stride = codebook_->sign_rule == SignRule::kShiftTogether ? 2 : 1;
  Sums<Four> total;
  for (int entry = 0; entry < entries_; ++entry) {
    Sums<Four> best;
    Four least = four_of(INFINITY);
    for (int i = direction; i < lists_[entry].count; i += stride) {
      const Sums<float>& own = lists_[entry].candidates[i].sums;
      const Sums<Four> sums{four_of(own.dot), four_of(own.square)};
      const Four loss = sums.loss(scales);
      if (places != nullptr && loss[0] < least[0]) places[entry] = i;
      best = {loss < least ? sums.dot : best.dot, loss < least ? sums.square : best.square};
      least = least_of(loss, least);
    }
    total = {total.dot + best.dot, total.square + best.square};
  }
  return total;
}

Sums<Four> CodebookGroup::at(Four scales) const {
  const Sums<Four> up = choose(scales, 0, nullptr);
  if (codebook_->sign_rule != SignRule::kShiftTogether) return up;
  const Sums<Four> down = choose(scales, 1, nullptr);
  const FourInts is_down = down.loss(scales) < up.loss(scales);
  return {is_down ? down.dot : up.dot, is_down ? down.square : up.square};
}

void CodebookGroup::write_codes(float scale, uint16_t* indices, uint8_t* signs) const {
  const Four scales = four_of(scale);
  int places[8] = {};
  const float loss = choose(scales, 0, places).loss(scales)[0];
  if (at(scales).loss(scales)[0] < loss) choose(scales, 1, places);
  std::copy_n(signs_, entries_ * codebook_->width / 8, signs);
  for (int entry = 0; entry < entries_; ++entry) {
    const Candidate& chosen = lists_[entry].candidates[places[entry]];
    indices[entry] = chosen.index;
    if (chosen.downwards) signs[entry] = 1;
  }
}

}  // namespace suri::search
