#include "constraint/token_mask.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace suri {

bool TokenMask::empty() const {
  return std::ranges::all_of(words_, [](uint64_t word) { return word == 0; });
}

void TokenMask::clear() { std::ranges::fill(words_, uint64_t{0}); }

void TokenMask::add_common(const TokenMask& a, const TokenMask& b) {
  for (size_t i = 0, size = words_.size(); i < size; ++i) words_[i] |= a.words_[i] & b.words_[i];
}

void TokenMask::apply(std::span<float> logits) const {
  for (size_t first = 0; first < logits.size(); first += 64) {
    uint64_t refused = first / 64 < words_.size() ? ~words_[first / 64] : UINT64_MAX;
    if (logits.size() - first < 64) refused &= (uint64_t{1} << (logits.size() - first)) - 1;
    if (refused == UINT64_MAX) {
      std::fill_n(&logits[first], 64, -HUGE_VALF);
    } else {
      for (; refused != 0; refused &= refused - 1) logits[first + std::countr_zero(refused)] = -HUGE_VALF;
    }
  }
}

}  // namespace suri
