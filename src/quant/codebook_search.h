#pragma once

#include <vector>

#include "quant/scale_search.h"

namespace suri::search {

inline constexpr size_t kMaxCodebookEntries = 2048;

// How the signs of eight values are stored.
enum class SignRule {
  kFree,
  kEven,           // an even number are negative
  kShiftEach,      // the levels have signs, and all eight are shifted up or down
  kShiftTogether,  // and so are the other values of their group
};

// A codebook, laid out for comparing some values with every entry.
class CodebookSearch {
 public:
  CodebookSearch(std::span<const uint16_t> entries, int width, std::span<const float> levels, SignRule rule);

  // For each scale, the entry that is nearest to `width` values.
  void find_nearest(const float* values, const float* weights, std::span<const float> scales,
                    uint16_t* indices) const;

  float level(int index, int place) const { return levels_[index / 4 * width + place][index % 4]; }

  const int width;
  const SignRule sign_rule;
  float typical = 0;  // the root mean square of the levels
  float top = 0;

 private:
  std::vector<Four> levels_;  // [entries / 4][width]
};

// A Group for scale_search.h. The whole codebook is searched at a few scales only; at any other scale, the
// best of the entries found is taken.
class CodebookGroup {
 public:
  CodebookGroup(const CodebookSearch& codebook, const Sample& sample);

  std::array<ScaleSpan, 1> spans() const { return {span_}; }
  Sums<Four> at(Four scales) const;

  // Writes an index for each entry, and a byte of signs for each eight values.
  void write_codes(float scale, uint16_t* indices, uint8_t* signs) const;

 private:
  static constexpr int kScales = 8;

  struct Candidate {
    Sums<float> sums;
    uint16_t index;
    bool downwards;
  };

  // Of one entry's values.
  struct Shortlist {
    Candidate candidates[2 * kScales];
    int count = 0;
  };

  void add_candidates(Shortlist& list, const float* values, const float* weights,
                      std::span<const float> scales) const;

  // With the shifts that a `direction` of 0 or 1 allows. Writes the places in the lists, unless that is null.
  Sums<Four> choose(Four scales, int direction, int* places) const;

  const CodebookSearch* codebook_;
  ScaleSpan span_{};
  int entries_;
  Shortlist lists_[8];
  uint8_t signs_[4]{};
};

}  // namespace suri::search
